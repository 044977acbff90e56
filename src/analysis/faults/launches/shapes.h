// Finds launches that have too few threads for their kernel's work, and that no other launch makes up for.
#pragma once

#include "analysis/faults/launches/reach.h"

enum { SB_REMEMBERED_LAUNCHES = 256 };

// All zeros but `report` and `contents` is a start.
typedef struct sb_shapes {
    sb_report *report;
    sb_contents *contents;
    sb_coverage coverage;
    struct sb_suspect *suspects; // short launches that await a verdict
    struct {
        uint64_t hash, count;
    } launches[SB_REMEMBERED_LAUNCHES];
    bool has_unobserved_launch;

    // The rest last for one launch.
    sb_observer observer;
    sb_watch *watch;
    uint64_t leading_blocks; // watched without a break, from the first on
} sb_shapes;

void sb_shapes_free(sb_shapes *shapes);

void sb_shapes_begin(sb_shapes *shapes, sb_watch *watch);

// Follows sb_shapes_begin. `is_complete` says that the footprints hold all that the watched blocks did. Returns whether
// the launch is suspect.
bool sb_shapes_end(sb_shapes *shapes, const sb_outcome *outcome, const sb_footprint *footprints, size_t count,
                   bool is_complete);

// Work that nobody observed may have written any of this allocation.
void sb_shapes_unobserved(sb_shapes *shapes, const sb_allocation *allocation);

// Some of the program's work has not run, and it may have been what the suspects lack.
void sb_shapes_interrupt(sb_shapes *shapes);

// These report the suspects whose work nothing can make up any more. `allocation` is being freed; NULL stands for all,
// as the process ends.
void sb_shapes_transfer(sb_shapes *shapes, const sb_transfer *transfer);
void sb_shapes_close(sb_shapes *shapes, const sb_allocation *allocation);
