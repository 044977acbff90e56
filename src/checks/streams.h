// Finds launches and copies that use the same memory on timelines that nothing orders.
#pragma once

#include "checks/marks.h"

enum { SB_REMEMBERED_WORK = 32 }; // for each timeline

// All zeros is a start.
typedef struct sb_streams {
    sb_arena arena;
    sb_side_table timelines;
    uint64_t launch_number; // the latest
} sb_streams;

void sb_streams_free(sb_streams *streams);
void sb_streams_order(sb_streams *streams, uint32_t earlier, uint32_t later);

// The transfer's place must last as long as `streams`.
void sb_streams_transfer(sb_streams *streams, sb_report *report, const sb_transfer *transfer);
void sb_streams_launch(sb_streams *streams, sb_watch *watch, const sb_ordering *ordering,
                       const sb_footprint *footprints, size_t count);
