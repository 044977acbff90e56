// Logs the kernels' dataflow graph, for the comparison with the user's CPU code. A node is an operation on floats or on
// integers that derive from data, or an access to global or shared memory. Functions here may raise.
#pragma once

#include "analysis/common/host_observer.h"

typedef struct sb_value_graph sb_value_graph;

// The log goes in `folder`.
sb_value_graph *sb_value_graph_new(const char *folder);
void sb_value_graph_delete(sb_value_graph *graph);

// The observer for a launch, or NULL once the log is full.
sb_observer *sb_value_graph_observer(sb_value_graph *graph, const sb_launch_info *info);

// For an sb_host_observer.
void sb_value_graph_notify(void *self, const sb_host_event *event);
