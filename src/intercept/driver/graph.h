// Graphs of work. Each branch runs on a timeline of its own, so that a missing edge shows as a race.
#pragma once

#include "intercept/driver/work.h"

struct CUgraph_st {
    sb_handle handle;
    sb_handles nodes;
    sb_timeline launches; // orders the graph's launches, even in different streams
    unsigned id, next_node_id;
};

struct CUgraphNode_st {
    sb_handle handle;
    CUgraph graph;
    sb_work work; // a child graph is the node's own
    sb_handles before, after;
    CUgraphNode original; // the node that this was cloned from; it may have been destroyed
    unsigned id;          // within its graph
    bool disabled;
    // Scratch, for one walk.
    size_t waiting;
    sb_timeline timeline;
    CUgraphNode copy;
};

struct CUgraphExec_st {
    sb_handle handle;
    CUgraph graph;
    unsigned long long flags;
};

CUresult sb_graph_add(CUgraphNode *added, CUgraph graph, const void *dependencies, size_t count, const sb_work *work);
CUresult sb_graph_connect(CUgraphNode from, CUgraphNode to);
CUresult sb_graph_set_work(CUgraphNode node, const sb_work *work);

// The node of `graph` that was copied from `original`, or NULL.
CUgraphNode sb_graph_copy_of(CUgraph graph, CUgraphNode original);

// Lists each node after all that it depends on. Fails if there is a cycle.
CUresult sb_graph_sort(CUgraph graph, sb_handles *order);

// As sb_work_perform, but also runs child graphs.
CUresult sb_perform(const sb_work *kept, CUcontext context, sb_timeline timeline);
