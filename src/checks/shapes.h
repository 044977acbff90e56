// Finds launches that have too few threads for the bound that their kernel tests its index against.
#pragma once

#include "checks/marks.h"
#include "checks/reach.h"

// A short launch whose work no other has yet made up.
typedef struct sb_suspect {
    const char *kernel;
    sb_place place;
    uint64_t launch_number;
    sb_dimensions grid, block;
    sb_shortage shortage;
    // An allocation that it left partly untouched, and the part that it touched.
    uint64_t serial, start, end;
    sb_name array;
} sb_suspect;

enum { SB_MOST_SUSPECTS = 32 };

// All zeros but `report` is a start.
typedef struct sb_shapes {
    sb_report *report;
    sb_suspect suspects[SB_MOST_SUSPECTS];
    unsigned count;
    sb_arena arena;
    sb_side_table visits; // by allocation
} sb_shapes;

// Returns whether the launch is suspect.
bool sb_shapes_launch(sb_shapes *shapes, sb_watch *watch, const sb_footprint *footprints, size_t count);

// A launch that nobody observed may have made up the work on this allocation.
void sb_shapes_unobserved(sb_shapes *shapes, const sb_allocation *allocation);

// Reports the suspects, as the host fetches a result or, with no `transfer`, the process ends.
void sb_shapes_judge(sb_shapes *shapes, const sb_transfer *transfer);
