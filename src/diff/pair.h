// Compares one array of each file, or one text.
#pragma once

#include "arrays/arrays.h"
#include "diff/outcome.h"

// Set the first two.
typedef struct sb_array_pair {
    const sb_arrays *files; // both
    const sb_member *members[2];
    sb_arena arena; // the outcome lies here too
    sb_stored arrays[2];
} sb_array_pair;

// Raises.
void sb_compare_pair(sb_array_pair *pair, sb_diff_outcome *outcome);

// After this it can serve for other members.
void sb_release_pair(sb_array_pair *pair);
