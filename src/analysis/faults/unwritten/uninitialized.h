// Watches a launch for undefined values, and follows them through registers, shuffles and memory until they reach an
// address, a branch or a result.
#pragma once

#include "analysis/faults/unwritten/contents.h"
#include "analysis/faults/unwritten/unset.h"

typedef struct sb_uninitialized {
    sb_observer observer;
    sb_watch *watch;
    sb_contents *contents;
    sb_side_table warps, blocks;
    sb_state *step_states;         // by step: the origin that it is, or 0
    SB_LIST(sb_content *) written; // global memory whose states this launch has changed
    uint32_t live;                 // tainted slots, in all warps
    sb_unsets unset;
    sb_state *unset_states; // the origin of each
    bool any_origin, has_numba_fill;
} sb_uninitialized;

void sb_uninitialized_begin(sb_uninitialized *check, sb_watch *watch, sb_contents *contents);

// Settles the values that other faults explain: those of excused steps and, if `is_noise`, all from shared memory and
// shuffles. `aside` is a sentence to go with reads of shared memory, or NULL.
void sb_uninitialized_excuse(sb_uninitialized *check, bool is_noise, const char *aside);
void sb_uninitialized_report(sb_uninitialized *check);

// Notes what the launch was given and what it wrote, and whether a fault explains any gaps in its outputs.
void sb_uninitialized_end(sb_uninitialized *check, bool faulted);
