// The calls that releases 13.1 to 13.5 have added, which the headers that samebits is built with do not declare. An
// execution context is the device's primary context; green contexts are refused.
#include "intercept/common/per_thread.h"
#include "intercept/runtime/registry.h"

static int count_parameters(const void *symbol, size_t *count)
{
    CUfunction function;
    size_t index = 0, offset;
    SB_TRY(sb_registered_kernel(&function, symbol));
    SB_TRY(cuFuncLoad(function));
    while (cuFuncGetParamInfo(function, index, &offset, NULL) == CUDA_SUCCESS)
        index++;
    return SB_GIVE(count, index);
}

static int identify_node(cudaGraphNode_t node, cudaGraph_t *graph, unsigned *local, unsigned long long *whole)
{
    CUgraph owner;
    unsigned graph_id, node_id;
    SB_REQUIRE(graph || local || whole, INVALID_VALUE);
    SB_TRY(samebits_node_id(node, &owner, &node_id));
    SB_TRY(samebits_graph_id(owner, NULL, &graph_id));
    SB_ANSWER(graph, owner);
    SB_ANSWER(local, node_id);
    SB_ANSWER(whole, (unsigned long long)graph_id << 32 | node_id);
    return cudaSuccess;
}

static int create_stream(cudaStream_t *stream, CUcontext context, unsigned flags, int priority)
{
    SB_TRY(cuCtxPushCurrent(context));
    int result = cuStreamCreateWithPriority(stream, flags, priority);
    cuCtxPopCurrent(NULL);
    return result;
}

SB_ENTRY(cudaFuncGetParamCount, (const void *func, size_t *count), count_parameters(func, count))

// The mode and the attributes change only speed, or let the program reuse the source sooner than it can here.
SB_ENTRY(cudaLaunchHostFunc_v2, (cudaStream_t stream, cudaHostFn_t function, void *data, unsigned mode),
         mode <= 1 ? cuLaunchHostFunc(stream, function, data) : CUDA_ERROR_INVALID_VALUE)
SB_ENTRY(cudaMemcpyWithAttributesAsync,
         (void *to, const void *from, size_t size, const void *attributes, cudaStream_t stream),
         attributes ? cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream) : CUDA_ERROR_INVALID_VALUE)

SB_ENTRY(cudaGraphGetId, (cudaGraph_t graph, unsigned *id), samebits_graph_id(graph, NULL, id))
SB_ENTRY(cudaGraphExecGetId, (cudaGraphExec_t executable, unsigned *id), samebits_graph_id(NULL, executable, id))
SB_ENTRY(cudaGraphNodeGetContainingGraph, (cudaGraphNode_t node, cudaGraph_t *graph),
         identify_node(node, graph, NULL, NULL))
SB_ENTRY(cudaGraphNodeGetLocalId, (cudaGraphNode_t node, unsigned *id), identify_node(node, NULL, id, NULL))
SB_ENTRY(cudaGraphNodeGetToolsId, (cudaGraphNode_t node, unsigned long long *id), identify_node(node, NULL, NULL, id))

SB_ENTRY(cudaDeviceGetExecutionCtx, (CUcontext * context, int device), cuDevicePrimaryCtxRetain(context, device))
SB_ENTRY(cudaExecutionCtxGetDevice, (int *device, CUcontext context), cuCtxGetDevice_v2(device, context))
SB_ENTRY(cudaExecutionCtxGetId, (CUcontext context, unsigned long long *id), cuCtxGetId(context, id))
SB_ENTRY(cudaExecutionCtxSynchronize, (CUcontext context), cuCtxSynchronize_v2(context))
SB_ENTRY(cudaExecutionCtxRecordEvent, (CUcontext context, cudaEvent_t event), cuCtxRecordEvent(context, event))
SB_ENTRY(cudaExecutionCtxWaitEvent, (CUcontext context, cudaEvent_t event), cuCtxWaitEvent(context, event))
SB_ENTRY(cudaExecutionCtxStreamCreate, (cudaStream_t * stream, CUcontext context, unsigned flags, int priority),
         create_stream(stream, context, flags, priority))

SB_PER_THREAD_ENTRY(cudaLaunchHostFunc_v2_ptsz, cudaLaunchHostFunc_v2)
SB_PER_THREAD_ENTRY(cudaMemcpyWithAttributesAsync_ptsz, cudaMemcpyWithAttributesAsync)
