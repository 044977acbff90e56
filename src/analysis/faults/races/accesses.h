// Checks each access against the earlier ones in shadow memory, and records it there.
#pragma once

#include "analysis/faults/races/conflicts.h"
#include "analysis/faults/races/marks.h"

typedef struct sb_accesses {
    const sb_ordering *ordering;
    sb_marks *marks;
    sb_conflicts *conflicts;
    sb_side_table histories; // by warp
    bool has_forgotten;      // an access that was not remembered may have raced
} sb_accesses;

// For an access to global or shared memory.
void sb_accesses_check(sb_accesses *accesses, const sb_warp *warp, const sb_access *access);
