// The calls that build, inspect, instantiate, update and launch a graph.
#include "intercept/driver/stream.h"

static CUresult add(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count, sb_work work)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    return sb_refuse_work(&work, sb_graph_add(node, graph, dependencies, count, &work));
}

static CUresult get(CUgraphNode node, CUgraphNodeType type, sb_work *work)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, node) && node->work.type == type, INVALID_VALUE);
    return SB_GIVE(work, node->work);
}

static CUresult set(CUgraphNode node, sb_work work)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, node) && node->work.type == work.type, INVALID_VALUE);
    if (work.type == CU_GRAPH_NODE_TYPE_KERNEL)
        work.kernel.cooperative = node->work.kernel.cooperative;
    return sb_refuse_work(&work, sb_graph_set_work(node, &work));
}

static CUgraphNode instance_of(CUgraphExec executable, CUgraphNode node)
{
    return sb_handle_find(SB_HANDLE_EXECUTABLE, executable) ? sb_graph_copy_of(executable->graph, node) : NULL;
}

static CUresult set_instance(CUgraphExec executable, CUgraphNode node, sb_work work)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    return set(instance_of(executable, node), work);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define INVALID_UNLESS(given, call) return (given) ? (call) : CUDA_ERROR_INVALID_VALUE
#define WORK(type, field, value) ((sb_work){CU_GRAPH_NODE_TYPE_##type, .field = (value)})

// Defines the Add, GetParams, SetParams and ExecSetParams calls of a node type. A context parameter is ignored.
#define NODE_CALLS(kind, type, field, structure, ...)                                                                  \
    CUresult cuGraphAdd##kind##Node(CUgraphNode *node, CUgraph graph, const CUgraphNode *dependencies, size_t count,   \
                                    const structure *given, ##__VA_ARGS__)                                             \
    {                                                                                                                  \
        INVALID_UNLESS(given, add(node, graph, dependencies, count, WORK(type, field, *given)));                       \
    }                                                                                                                  \
    CUresult cuGraph##kind##NodeGetParams(CUgraphNode node, structure *out)                                            \
    {                                                                                                                  \
        sb_work work;                                                                                                  \
        SB_TRY(get(node, CU_GRAPH_NODE_TYPE_##type, &work));                                                           \
        return SB_GIVE(out, work.field);                                                                               \
    }                                                                                                                  \
    CUresult cuGraph##kind##NodeSetParams(CUgraphNode node, const structure *given)                                    \
    {                                                                                                                  \
        INVALID_UNLESS(given, set(node, WORK(type, field, *given)));                                                   \
    }                                                                                                                  \
    CUresult cuGraphExec##kind##NodeSetParams(CUgraphExec executable, CUgraphNode node, const structure *given,        \
                                              ##__VA_ARGS__)                                                           \
    {                                                                                                                  \
        INVALID_UNLESS(given, set_instance(executable, node, WORK(type, field, *given)));                              \
    }

NODE_CALLS(Kernel, KERNEL, kernel.shape, CUDA_KERNEL_NODE_PARAMS)
NODE_CALLS(Host, HOST, host, CUDA_HOST_NODE_PARAMS)
NODE_CALLS(Memcpy, MEMCPY, copy, CUDA_MEMCPY3D, CUcontext context __attribute__((unused)))
NODE_CALLS(Memset, MEMSET, fill, CUDA_MEMSET_NODE_PARAMS, CUcontext context __attribute__((unused)))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

CUresult cuGraphAddEmptyNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                             size_t numDependencies)
{
    return add(phGraphNode, hGraph, dependencies, numDependencies, (sb_work){CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                                  size_t numDependencies, CUgraph childGraph)
{
    return add(phGraphNode, hGraph, dependencies, numDependencies, WORK(GRAPH, graph, childGraph));
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode hNode, CUgraph *phGraph)
{
    sb_work work;
    SB_TRY(get(hNode, CU_GRAPH_NODE_TYPE_GRAPH, &work));
    return SB_GIVE(phGraph, work.graph);
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                                   size_t numDependencies, CUevent event)
{
    return add(phGraphNode, hGraph, dependencies, numDependencies, WORK(EVENT_RECORD, event, event));
}

CUresult cuGraphAddEventWaitNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                                 size_t numDependencies, CUevent event)
{
    return add(phGraphNode, hGraph, dependencies, numDependencies, WORK(WAIT_EVENT, event, event));
}

CUresult cuGraphAddDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    (void)edgeData; // a full dependency is stronger than any that this asks for
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph) && ((from && to) || !numDependencies), INVALID_VALUE);
    for (size_t index = 0; index < numDependencies; index++)
        SB_TRY(sb_graph_connect(from[index], to[index]));
    return CUDA_SUCCESS;
}

CUresult cuGraphRemoveDependencies(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies)
{
    (void)edgeData;
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph) && ((from && to) || !numDependencies), INVALID_VALUE);
    for (size_t index = 0; index < numDependencies; index++) {
        SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, to[index]), INVALID_VALUE);
        SB_REQUIRE(sb_handles_remove(&to[index]->before, from[index]), INVALID_VALUE);
        sb_handles_remove(&from[index]->after, to[index]);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode hNode, CUgraphNodeType *type)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, hNode), INVALID_VALUE);
    return SB_GIVE(type, hNode->work.type);
}

CUresult samebits_graph_id(CUgraph graph, CUgraphExec executable, unsigned *id)
{
    SB_ENTER(SB_INITIALIZED);
    graph = sb_handle_find(SB_HANDLE_EXECUTABLE, executable) ? executable->graph : graph;
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, graph), INVALID_VALUE);
    return SB_GIVE(id, graph->id);
}

CUresult samebits_node_id(CUgraphNode node, CUgraph *graph, unsigned *id)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, node), INVALID_VALUE);
    *graph = node->graph;
    return SB_GIVE(id, node->id);
}

CUresult cuGraphNodeFindInClone(CUgraphNode *phNode, CUgraphNode hOriginalNode, CUgraph hClonedGraph)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(hOriginalNode && sb_handle_find(SB_HANDLE_GRAPH, hClonedGraph), INVALID_VALUE);
    CUgraphNode node = sb_graph_copy_of(hClonedGraph, hOriginalNode);
    INVALID_UNLESS(node, SB_GIVE(phNode, node));
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph), INVALID_VALUE);
    return sb_handles_report(&hGraph->nodes, nodes, numNodes);
}

CUresult cuGraphGetRootNodes(CUgraph hGraph, CUgraphNode *rootNodes, size_t *numRootNodes)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph), INVALID_VALUE);
    __attribute__((cleanup(sb_handles_clear))) sb_handles roots = {0};
    for (size_t index = 0; index < hGraph->nodes.count; index++)
        if (!((CUgraphNode)hGraph->nodes.items[index])->before.count)
            SB_TRY(sb_handles_add(&roots, hGraph->nodes.items[index]));
    return sb_handles_report(&roots, rootNodes, numRootNodes);
}

static CUresult report_edges(const sb_handles *ends, CUgraphNode *out, CUgraphEdgeData *data, size_t *count)
{
    SB_TRY(sb_handles_report(ends, out, count));
    if (out && data)
        memset(data, 0, *count * sizeof *data);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges(CUgraph hGraph, CUgraphNode *from, CUgraphNode *to, CUgraphEdgeData *edgeData,
                         size_t *numEdges)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph) && !from == !to, INVALID_VALUE);
    __attribute__((cleanup(sb_handles_clear))) sb_handles starts = {0}, ends = {0};
    for (size_t index = 0; index < hGraph->nodes.count; index++) {
        CUgraphNode node = hGraph->nodes.items[index];
        for (size_t edge = 0; edge < node->before.count; edge++) {
            SB_TRY(sb_handles_add(&starts, node->before.items[edge]));
            SB_TRY(sb_handles_add(&ends, node));
        }
    }
    SB_TRY(sb_handles_report(&starts, from, numEdges));
    return report_edges(&ends, to, edgeData, numEdges);
}

CUresult cuGraphNodeGetDependencies(CUgraphNode hNode, CUgraphNode *dependencies, CUgraphEdgeData *edgeData,
                                    size_t *numDependencies)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, hNode), INVALID_VALUE);
    return report_edges(&hNode->before, dependencies, edgeData, numDependencies);
}

CUresult cuGraphNodeGetDependentNodes(CUgraphNode hNode, CUgraphNode *dependentNodes, CUgraphEdgeData *edgeData,
                                      size_t *numDependentNodes)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, hNode), INVALID_VALUE);
    return report_edges(&hNode->after, dependentNodes, edgeData, numDependentNodes);
}

static void release_executable(void *object)
{
    cuGraphDestroy(((CUgraphExec)object)->graph);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(phGraphExec && sb_handle_find(SB_HANDLE_GRAPH, hGraph), INVALID_VALUE);
    __attribute__((cleanup(sb_handles_clear))) sb_handles order = {0};
    SB_TRY(sb_graph_sort(hGraph, &order));
    CUgraphExec made = sb_handle_new(sizeof *made, (sb_handle){SB_HANDLE_EXECUTABLE, NULL, release_executable});
    SB_REQUIRE(made, OUT_OF_MEMORY);
    made->flags = flags;
    CUresult result = cuGraphClone(&made->graph, hGraph);
    if (result)
        sb_handle_delete(made);
    else
        *phGraphExec = made;
    return result;
}

CUresult cuGraphInstantiateWithParams(CUgraphExec *phGraphExec, CUgraph hGraph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS *instantiateParams)
{
    SB_REQUIRE(instantiateParams, INVALID_VALUE);
    CUresult result = cuGraphInstantiateWithFlags(phGraphExec, hGraph, instantiateParams->flags);
    instantiateParams->hErrNode_out = NULL;
    instantiateParams->result_out = result ? CUDA_GRAPH_INSTANTIATE_ERROR : CUDA_GRAPH_INSTANTIATE_SUCCESS;
    return result;
}

CUresult cuGraphExecGetFlags(CUgraphExec hGraphExec, cuuint64_t *flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EXECUTABLE, hGraphExec), INVALID_VALUE);
    return SB_GIVE(flags, hGraphExec->flags);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned int isEnabled)
{
    SB_ENTER(SB_INITIALIZED);
    CUgraphNode node = instance_of(hGraphExec, hNode);
    SB_REQUIRE(node && node->work.type <= CU_GRAPH_NODE_TYPE_MEMSET, INVALID_VALUE);
    node->disabled = !isEnabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetEnabled(CUgraphExec hGraphExec, CUgraphNode hNode, unsigned int *isEnabled)
{
    SB_ENTER(SB_INITIALIZED);
    CUgraphNode node = instance_of(hGraphExec, hNode);
    INVALID_UNLESS(node, SB_GIVE(isEnabled, !node->disabled));
}

// Nodes are paired in the order in which they were added.
static CUgraphExecUpdateResult compare(CUgraph old, CUgraph new, CUgraphNode *culprit)
{
    if (old->nodes.count != new->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t index = 0; index < new->nodes.count; index++)
        ((CUgraphNode) new->nodes.items[index])->copy = old->nodes.items[index];
    for (size_t index = 0; index < new->nodes.count; index++) {
        CUgraphNode node = *culprit = new->nodes.items[index];
        if (node->before.count != node->copy->before.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t edge = 0; edge < node->before.count; edge++)
            if (((CUgraphNode)node->before.items[edge])->copy != node->copy->before.items[edge])
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (node->work.type != node->copy->work.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
    }
    *culprit = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec hGraphExec, CUgraph hGraph, CUgraphExecUpdateResultInfo *resultInfo)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EXECUTABLE, hGraphExec) && sb_handle_find(SB_HANDLE_GRAPH, hGraph) &&
                   resultInfo,
               INVALID_VALUE);
    *resultInfo = (CUgraphExecUpdateResultInfo){0};
    resultInfo->result = compare(hGraphExec->graph, hGraph, &resultInfo->errorNode);
    SB_REQUIRE(!resultInfo->result, GRAPH_EXEC_UPDATE_FAILURE);
    for (size_t index = 0; index < hGraph->nodes.count; index++)
        SB_TRY(
            sb_graph_set_work(hGraphExec->graph->nodes.items[index], &((CUgraphNode)hGraph->nodes.items[index])->work));
    return CUDA_SUCCESS;
}

CUresult cuGraphUpload(CUgraphExec hGraphExec, CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EXECUTABLE, hGraphExec), INVALID_VALUE);
    return sb_stream_resolve(&hStream);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EXECUTABLE, hGraphExec), INVALID_VALUE);
    return sb_stream_submit(hStream, &WORK(GRAPH, graph, hGraphExec->graph));
}
