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
    bool is_of_output;               // it rests on nothing but one output
    bool is_delivered;               // that very result has since been copied back
    bool is_diverted;                // it had been copied back, but to another array
} sb_open_transfer;

typedef struct sb_transfers {
    sb_checker *checker;
    sb_mappings mappings;
    sb_results results;
    sb_trials trials;
    uint64_t launches;
    bool is_explaining;     // the events of `why` have been seen, so a comparison may follow
    uint64_t latest_change; // the key of the trial that has last taken one

    sb_arena arena;
    SB_LIST(sb_open_transfer) open;
    sb_place stale_output; // the latest, and the launch whose result it lacked
    uint64_t stale_launch;
    uint64_t reported, searched; // findings, and bytes

    sb_arena launch_arena;
    SB_LIST(struct sb_touch) touches; // of the launch now running
} sb_transfers;
