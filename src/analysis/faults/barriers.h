// Watches a launch for barriers and warp operations whose participants are not those that they name.
#pragma once

#include "analysis/common/watch.h"

// A barrier that went ahead without some threads, because they had exited. Cards allow that, so it is no fault alone.
typedef struct sb_shortfall {
    const sb_step *step;
    uint64_t block;
    sb_lanes present[SB_LANES]; // by warp
} sb_shortfall;

typedef struct sb_barriers {
    sb_observer observer;
    sb_watch *watch;
    sb_finding finding;               // the first; none while it has no message
    SB_LIST(sb_shortfall) shortfalls; // the first at each barrier, and in each of the first few blocks
} sb_barriers;

extern const sb_check sb_barrier_check;
