// Graphs, whose handles are the driver's own and whose nodes need only their descriptions translated.
#include "intercept/runtime/copies.h"
#include "intercept/runtime/registry.h"

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
static int kernel_node(CUDA_KERNEL_NODE_PARAMS *out, const struct cudaKernelNodeParams *given)
{
    SB_REQUIRE(given, INVALID_VALUE);
    dim3 grid = given->gridDim, block = given->blockDim;
    *out = (CUDA_KERNEL_NODE_PARAMS){
        NULL,        grid.x, grid.y, grid.z, block.x, block.y, block.z, given->sharedMemBytes, given->kernelParams,
        given->extra};
    return sb_registered_kernel(&out->func, given->func);
}

static int read_kernel_node(cudaGraphNode_t node, struct cudaKernelNodeParams *out)
{
    CUDA_KERNEL_NODE_PARAMS held;
    SB_TRY(cuGraphKernelNodeGetParams(node, &held));
    struct cudaKernelNodeParams read = {sb_kernel_symbol(held.func),
                                        {held.gridDimX, held.gridDimY, held.gridDimZ},
                                        {held.blockDimX, held.blockDimY, held.blockDimZ},
                                        held.sharedMemBytes,
                                        held.kernelParams};
    return SB_GIVE(out, read);
}

#define NEW_NODE cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *dependencies, size_t count
#define AS_NEW_NODE node, graph, dependencies, count

// Defines a node type's Add, SetParams and ExecSetParams calls. `translate` fills in `held` from `parameters`. A
// further argument is the context that some of the driver's calls take.
#define NODE_CALLS(kind, suffix, parameters, type, translate, ...)                                                     \
    SB_TRANSLATED(cudaGraphAdd##kind##Node##suffix, (NEW_NODE, SB_UNWRAP parameters), type held, translate,            \
                  cuGraphAdd##kind##Node(AS_NEW_NODE, &held, ##__VA_ARGS__))                                           \
    SB_TRANSLATED(cudaGraph##kind##NodeSetParams##suffix, (cudaGraphNode_t node, SB_UNWRAP parameters), type held,     \
                  translate, cuGraph##kind##NodeSetParams(node, &held))                                                \
    SB_TRANSLATED(cudaGraphExec##kind##NodeSetParams##suffix,                                                          \
                  (cudaGraphExec_t executable, cudaGraphNode_t node, SB_UNWRAP parameters), type held, translate,      \
                  cuGraphExec##kind##NodeSetParams(executable, node, &held, ##__VA_ARGS__))

#define SAME_LAYOUT(type) (given ? (held = *SB_AS(const type, given), 0) : (int)cudaErrorInvalidValue)

NODE_CALLS(Kernel, , (const struct cudaKernelNodeParams *given), CUDA_KERNEL_NODE_PARAMS, kernel_node(&held, given))
NODE_CALLS(Host, , (const struct cudaHostNodeParams *given), CUDA_HOST_NODE_PARAMS, SAME_LAYOUT(CUDA_HOST_NODE_PARAMS))
NODE_CALLS(Memset, , (const struct cudaMemsetParams *given), CUDA_MEMSET_NODE_PARAMS,
           SAME_LAYOUT(CUDA_MEMSET_NODE_PARAMS), NULL)
NODE_CALLS(Memcpy, , (const struct cudaMemcpy3DParms *given), CUDA_MEMCPY3D, sb_volume_copy(&held, given), NULL)
NODE_CALLS(Memcpy, 1D, (void *to, const void *from, size_t size, enum cudaMemcpyKind kind), CUDA_MEMCPY3D,
           sb_line_copy(&held, to, from, size, kind), NULL)

SB_ENTRY(cudaGraphKernelNodeGetParams, (cudaGraphNode_t node, struct cudaKernelNodeParams *out),
         read_kernel_node(node, out))
SB_ENTRY(cudaGraphHostNodeGetParams, (cudaGraphNode_t node, struct cudaHostNodeParams *out),
         cuGraphHostNodeGetParams(node, SB_AS(CUDA_HOST_NODE_PARAMS, out)))
SB_ENTRY(cudaGraphMemsetNodeGetParams, (cudaGraphNode_t node, struct cudaMemsetParams *out),
         cuGraphMemsetNodeGetParams(node, SB_AS(CUDA_MEMSET_NODE_PARAMS, out)))
SB_ENTRY(cudaGraphChildGraphNodeGetGraph, (cudaGraphNode_t node, cudaGraph_t *graph),
         cuGraphChildGraphNodeGetGraph(node, graph))

SB_ENTRY(cudaGraphAddEmptyNode, (NEW_NODE), cuGraphAddEmptyNode(AS_NEW_NODE))
SB_ENTRY(cudaGraphAddChildGraphNode, (NEW_NODE, cudaGraph_t child), cuGraphAddChildGraphNode(AS_NEW_NODE, child))
SB_ENTRY(cudaGraphAddEventRecordNode, (NEW_NODE, cudaEvent_t event), cuGraphAddEventRecordNode(AS_NEW_NODE, event))
SB_ENTRY(cudaGraphAddEventWaitNode, (NEW_NODE, cudaEvent_t event), cuGraphAddEventWaitNode(AS_NEW_NODE, event))
SB_ENTRY(cudaGraphAddMemAllocNode, (NEW_NODE, struct cudaMemAllocNodeParams *given),
         cuGraphAddMemAllocNode(AS_NEW_NODE, SB_AS(CUDA_MEM_ALLOC_NODE_PARAMS, given)))
SB_ENTRY(cudaGraphAddMemFreeNode, (NEW_NODE, void *pointer), cuGraphAddMemFreeNode(AS_NEW_NODE, (CUdeviceptr)pointer))

#define EDGES cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, const cudaGraphEdgeData *data
SB_ENTRY(cudaGraphAddDependencies, (EDGES, size_t count),
         cuGraphAddDependencies(graph, from, to, SB_AS(const CUgraphEdgeData, data), count))
SB_ENTRY(cudaGraphRemoveDependencies, (EDGES, size_t count),
         cuGraphRemoveDependencies(graph, from, to, SB_AS(const CUgraphEdgeData, data), count))
SB_ENTRY(cudaGraphGetEdges,
         (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, cudaGraphEdgeData *data, size_t *count),
         cuGraphGetEdges(graph, from, to, SB_AS(CUgraphEdgeData, data), count))
SB_ENTRY(cudaGraphNodeGetDependencies,
         (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *data, size_t *count),
         cuGraphNodeGetDependencies(node, nodes, SB_AS(CUgraphEdgeData, data), count))
SB_ENTRY(cudaGraphNodeGetDependentNodes,
         (cudaGraphNode_t node, cudaGraphNode_t *nodes, cudaGraphEdgeData *data, size_t *count),
         cuGraphNodeGetDependentNodes(node, nodes, SB_AS(CUgraphEdgeData, data), count))

SB_ENTRY(cudaGraphCreate, (cudaGraph_t * graph, unsigned int flags), cuGraphCreate(graph, flags))
SB_ENTRY(cudaGraphClone, (cudaGraph_t * copy, cudaGraph_t graph), cuGraphClone(copy, graph))
SB_ENTRY(cudaGraphDestroy, (cudaGraph_t graph), cuGraphDestroy(graph))
SB_ENTRY(cudaGraphDestroyNode, (cudaGraphNode_t node), cuGraphDestroyNode(node))
SB_ENTRY(cudaGraphGetNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
         cuGraphGetNodes(graph, nodes, count))
SB_ENTRY(cudaGraphGetRootNodes, (cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
         cuGraphGetRootNodes(graph, nodes, count))
SB_ENTRY(cudaGraphNodeGetType, (cudaGraphNode_t node, enum cudaGraphNodeType *type),
         cuGraphNodeGetType(node, SB_AS(CUgraphNodeType, type)))
SB_ENTRY(cudaGraphNodeFindInClone, (cudaGraphNode_t * copy, cudaGraphNode_t node, cudaGraph_t graph),
         cuGraphNodeFindInClone(copy, node, graph))

SB_ENTRY(cudaGraphInstantiate, (cudaGraphExec_t * executable, cudaGraph_t graph, unsigned long long flags),
         cuGraphInstantiateWithFlags(executable, graph, flags))
SB_ENTRY(cudaGraphInstantiateWithFlags, (cudaGraphExec_t * executable, cudaGraph_t graph, unsigned long long flags),
         cuGraphInstantiateWithFlags(executable, graph, flags))
SB_ENTRY(cudaGraphInstantiateWithParams,
         (cudaGraphExec_t * executable, cudaGraph_t graph, cudaGraphInstantiateParams *given),
         cuGraphInstantiateWithParams(executable, graph, SB_AS(CUDA_GRAPH_INSTANTIATE_PARAMS, given)))
SB_ENTRY(cudaGraphExecGetFlags, (cudaGraphExec_t executable, unsigned long long *flags),
         cuGraphExecGetFlags(executable, SB_AS(cuuint64_t, flags)))
SB_ENTRY(cudaGraphExecUpdate, (cudaGraphExec_t executable, cudaGraph_t graph, cudaGraphExecUpdateResultInfo *result),
         cuGraphExecUpdate(executable, graph, SB_AS(CUgraphExecUpdateResultInfo, result)))
SB_ENTRY(cudaGraphNodeSetEnabled, (cudaGraphExec_t executable, cudaGraphNode_t node, unsigned int enabled),
         cuGraphNodeSetEnabled(executable, node, enabled))
SB_ENTRY(cudaGraphNodeGetEnabled, (cudaGraphExec_t executable, cudaGraphNode_t node, unsigned int *enabled),
         cuGraphNodeGetEnabled(executable, node, enabled))
SB_ENTRY(cudaGraphUpload, (cudaGraphExec_t executable, cudaStream_t stream), cuGraphUpload(executable, stream))
SB_ENTRY(cudaGraphLaunch, (cudaGraphExec_t executable, cudaStream_t stream), cuGraphLaunch(executable, stream))
SB_ENTRY(cudaGraphExecDestroy, (cudaGraphExec_t executable), cuGraphExecDestroy(executable))

SB_ENTRY(cudaDeviceGraphMemTrim, (int device), cuDeviceGraphMemTrim(device))
SB_ENTRY(cudaDeviceGetGraphMemAttribute, (int device, enum cudaGraphMemAttributeType attribute, void *value),
         cuDeviceGetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value))
SB_ENTRY(cudaDeviceSetGraphMemAttribute, (int device, enum cudaGraphMemAttributeType attribute, void *value),
         cuDeviceSetGraphMemAttribute(device, (CUgraphMem_attribute)attribute, value))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
