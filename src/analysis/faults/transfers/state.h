// What the check of transfers holds.
#pragma once

#include "analysis/faults/transfers/mappings.h"
#include "analysis/faults/transfers/results.h"
#include "analysis/faults/transfers/trials.h"

// A finding that later events may disprove.
typedef struct sb_open_transfer {
    sb_cause cause;
    double weight;
    sb_place used_at;
    uint64_t address, launch_number; // of the result, or zeros for a trial's finding
    double gap;                      // the scale of the comparison's mismatch, to know it again
    bool is_of_output;               // and not of a comparison
    bool is_delivered;               // that very result has since been copied back
} sb_open_transfer;

typedef struct sb_transfers {
    sb_watch *watch;
    sb_mappings mappings;
    sb_results results;
    sb_trials trials;
    uint64_t launches;
    uint64_t latest_change; // the key of the trial that has last taken one

    sb_arena arena;
    SB_LIST(sb_open_transfer) open;
    uint64_t reported, searched; // findings, and bytes

    sb_arena launch_arena;
    SB_LIST(struct sb_touch) touches; // of the launch now running
} sb_transfers;
