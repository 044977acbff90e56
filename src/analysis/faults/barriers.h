// Checks a launch for barriers and warp operations that are not reached by the threads that they name.
#pragma once

#include "analysis/common/check.h"

// A barrier that completed without some threads, because they had exited. Cards allow that, so alone it is no fault.
typedef struct sb_partial_barrier {
    const sb_step *step;
    uint64_t block;
    sb_lanes present[SB_LANES]; // by warp
} sb_partial_barrier;

typedef struct sb_barriers {
    sb_observer observer;
    sb_checker *checker;
    sb_finding finding;                  // the first; none while it has no message
    SB_LIST(sb_partial_barrier) partial; // the first at each barrier, and in each of the first few blocks
} sb_barriers;

extern const sb_check sb_barrier_check;
