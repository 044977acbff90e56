#include "intercept/driver/graph.h"

static void release_work(sb_work *work)
{
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        cuGraphDestroy(work->graph);
    sb_work_release(work);
}

static void release_node(void *object)
{
    CUgraphNode node = object;
    for (size_t index = 0; index < node->before.count; index++)
        sb_handles_remove(&((CUgraphNode)node->before.items[index])->after, node);
    for (size_t index = 0; index < node->after.count; index++)
        sb_handles_remove(&((CUgraphNode)node->after.items[index])->before, node);
    sb_handles_clear(&node->before);
    sb_handles_clear(&node->after);
    release_work(&node->work);
}

static void release_graph(void *object)
{
    CUgraph graph = object;
    for (size_t index = 0; index < graph->nodes.count; index++)
        sb_handle_delete(graph->nodes.items[index]);
    sb_handles_clear(&graph->nodes);
    sb_timeline_release(graph->launches);
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned int flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(phGraph && !flags, INVALID_VALUE);
    *phGraph = sb_handle_new(sizeof **phGraph, (sb_handle){SB_HANDLE_GRAPH, NULL, release_graph});
    SB_REQUIRE(*phGraph, OUT_OF_MEMORY);
    (*phGraph)->launches = sb_timeline_take();
    (*phGraph)->id = (unsigned)++sb_the_driver.last_id;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroyNode(CUgraphNode hNode)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, hNode), INVALID_VALUE);
    sb_handles_remove(&hNode->graph->nodes, hNode);
    sb_handle_delete(hNode);
    return CUDA_SUCCESS;
}

CUresult sb_graph_set_work(CUgraphNode node, const sb_work *work)
{
    sb_work kept;
    SB_TRY(sb_work_keep(&kept, work));
    if (work->type == CU_GRAPH_NODE_TYPE_GRAPH)
        SB_TRY(cuGraphClone(&kept.graph, work->graph));
    release_work(&node->work);
    node->work = kept;
    return CUDA_SUCCESS;
}

CUresult sb_graph_connect(CUgraphNode from, CUgraphNode to)
{
    SB_REQUIRE(sb_handle_find(SB_HANDLE_NODE, from) && sb_handle_find(SB_HANDLE_NODE, to), INVALID_VALUE);
    SB_REQUIRE(from != to && from->graph == to->graph, INVALID_VALUE);
    SB_REQUIRE(sb_handles_index(&to->before, from) == to->before.count, INVALID_VALUE);
    SB_TRY(sb_handles_add(&to->before, from));
    CUresult result = sb_handles_add(&from->after, to);
    to->before.count -= result != CUDA_SUCCESS;
    return result;
}

CUresult sb_graph_add(CUgraphNode *added, CUgraph graph, const void *dependencies, size_t count, const sb_work *work)
{
    SB_REQUIRE(added && sb_handle_find(SB_HANDLE_GRAPH, graph) && (dependencies || !count), INVALID_VALUE);
    CUgraphNode node = sb_handle_new(sizeof *node, (sb_handle){SB_HANDLE_NODE, NULL, release_node});
    SB_REQUIRE(node, OUT_OF_MEMORY);
    node->graph = graph;
    node->id = graph->next_node_id++;
    node->work.type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUresult result = sb_graph_set_work(node, work);
    for (size_t index = 0; index < count && !result; index++) {
        CUgraphNode before;
        memcpy(&before, (const char *)dependencies + index * sizeof(void *), sizeof(void *));
        result = sb_graph_connect(before, node);
    }
    if (!result)
        result = sb_handles_add(&graph->nodes, node);
    if (result)
        sb_handle_delete(node);
    else
        *added = node;
    return result;
}

static CUresult copy_nodes(CUgraph copy, CUgraph graph)
{
    for (size_t index = 0; index < graph->nodes.count; index++) {
        CUgraphNode node = graph->nodes.items[index];
        SB_TRY(sb_graph_add(&node->copy, copy, NULL, 0, &node->work));
        node->copy->original = node;
    }
    for (size_t index = 0; index < graph->nodes.count; index++) {
        CUgraphNode node = graph->nodes.items[index];
        for (size_t edge = 0; edge < node->before.count; edge++)
            SB_TRY(sb_graph_connect(((CUgraphNode)node->before.items[edge])->copy, node->copy));
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *phGraphClone, CUgraph originalGraph)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, originalGraph), INVALID_VALUE);
    SB_TRY(cuGraphCreate(phGraphClone, 0));
    CUresult result = copy_nodes(*phGraphClone, originalGraph);
    if (result)
        sb_handle_delete(*phGraphClone);
    return result;
}

CUgraphNode sb_graph_copy_of(CUgraph graph, CUgraphNode original)
{
    for (size_t index = 0; index < graph->nodes.count; index++)
        if (((CUgraphNode)graph->nodes.items[index])->original == original)
            return graph->nodes.items[index];
    return NULL;
}

CUresult sb_graph_sort(CUgraph graph, sb_handles *order)
{
    for (size_t index = 0; index < graph->nodes.count; index++) {
        CUgraphNode node = graph->nodes.items[index];
        if ((node->waiting = node->before.count) == 0)
            SB_TRY(sb_handles_add(order, node));
    }
    for (size_t done = 0; done < order->count; done++) {
        sb_handles *after = &((CUgraphNode)order->items[done])->after;
        for (size_t edge = 0; edge < after->count; edge++)
            if (--((CUgraphNode)after->items[edge])->waiting == 0)
                SB_TRY(sb_handles_add(order, after->items[edge]));
    }
    return order->count == graph->nodes.count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool continues_chain(CUgraphNode node)
{
    return node->before.count == 1 && ((CUgraphNode)node->before.items[0])->after.count == 1;
}

// A single root continues the timeline that the graph was launched on, so a linear graph needs no other.
static void assign_timelines(const sb_handles *order, sb_timeline start)
{
    bool has_one_root = order->count < 2 || ((CUgraphNode)order->items[1])->before.count;
    for (size_t index = 0; index < order->count; index++) {
        CUgraphNode node = order->items[index];
        if (continues_chain(node))
            node->timeline = ((CUgraphNode)node->before.items[0])->timeline;
        else
            node->timeline = index == 0 && has_one_root ? start : sb_timeline_take();
        if (node->before.count == 0)
            sb_order_timelines(start, node->timeline);
    }
}

static CUresult perform_graph(CUgraph graph, CUcontext context, sb_timeline timeline)
{
    sb_handles order = {0};
    CUresult result = sb_graph_sort(graph, &order);
    if (result)
        order.count = 0;
    sb_order_timelines(graph->launches, timeline);
    assign_timelines(&order, timeline);
    for (size_t index = 0; index < order.count && !result && !context->sticky_error; index++) {
        CUgraphNode node = order.items[index];
        if (!node->disabled)
            result = sb_refuse_work(&node->work, sb_perform(&node->work, context, node->timeline));
        for (size_t edge = 0; edge < node->after.count; edge++)
            sb_order_timelines(node->timeline, ((CUgraphNode)node->after.items[edge])->timeline);
    }
    for (size_t index = 0; index < order.count; index++) {
        CUgraphNode node = order.items[index];
        if (node->timeline != timeline && !continues_chain(node)) {
            sb_order_timelines(node->timeline, timeline);
            sb_timeline_release(node->timeline);
        }
    }
    sb_order_timelines(timeline, graph->launches);
    sb_handles_clear(&order);
    return result;
}

CUresult sb_perform(const sb_work *kept, CUcontext context, sb_timeline timeline)
{
    if (kept->type == CU_GRAPH_NODE_TYPE_GRAPH)
        return perform_graph(kept->graph, context, timeline);
    return sb_work_perform(kept, context, timeline);
}
