// Watches a launch for accesses outside their allocation, their shared or local variable, or their Numba view.
#pragma once

#include "checks/frame.h"
#include "checks/watch.h"

typedef struct sb_bounds {
    sb_observer observer;
    sb_watch *watch;
    struct sb_trespass **trespasses; // by step
    const sb_placement **placements; // by step, once looked up
    sb_side_table views;             // by allocation
    sb_frame_arrays frame;
    bool any;
} sb_bounds;

void sb_bounds_begin(sb_bounds *bounds, sb_watch *watch);
void sb_bounds_report(sb_bounds *bounds);
