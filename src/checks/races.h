// Watches a launch for conflicting accesses to global or shared memory that nothing orders.
#pragma once

#include "checks/conflicts.h"
#include "checks/marks.h"

typedef struct sb_races {
    sb_observer observer;
    sb_watch *watch;
    sb_ordering ordering;
    sb_marks marks;
    sb_conflicts conflicts;
    sb_side_table stores;   // by warp
    bool has_block_atomics; // in global memory; until then atomics need no check against each other
} sb_races;

void sb_races_begin(sb_races *races, sb_watch *watch);

// Says what went unchecked. The races themselves are in `conflicts`.
void sb_races_end(sb_races *races);
