// Finds launches, copies, allocations and frees that use the same memory on timelines that nothing orders. All of these
// may raise.
#pragma once

#include "analysis/faults/races/marks.h"
#include "analysis/host/history.h"
#include "base/map.h"

// All zeros but `report` and `texts` is a start.
typedef struct sb_streams {
    sb_report *report;
    sb_texts *texts;
    sb_arena arena;
    sb_clocks clocks;
    sb_side_table by_index;
    sb_map sites;
    uint64_t launch_number; // the latest
} sb_streams;

void sb_streams_free(sb_streams *streams);

void sb_streams_transfer(sb_streams *streams, const sb_transfer *transfer);
void sb_streams_launch(sb_streams *streams, sb_watch *watch, const sb_ordering *ordering,
                       const sb_footprint *footprints, size_t count);

// An allocation or a free in stream order: every use must follow the one and precede the other.
void sb_streams_allocate(sb_streams *streams, const sb_allocation *allocation, sb_origin origin);
void sb_streams_release(sb_streams *streams, const sb_allocation *allocation, sb_origin origin);

// On a card the two would be the same memory, so work on `heir` can race with the work so far on `allocation`.
void sb_streams_hand_over(sb_streams *streams, const sb_allocation *allocation, const sb_allocation *heir);

// The allocation is gone.
void sb_streams_forget(sb_streams *streams, const sb_allocation *allocation);
