// The elements of a pair that differ, and the stores in the kernels' graph that wrote the GPU's.
#pragma once

#include "comparison/locate/match.h"
#include "comparison/pair.h"

typedef struct sb_results {
    const sb_pair *pair;
    bool *is_wrong;   // by element: it differs by more than a few roundings
    uint32_t *stores; // by element: the latest store of that value, or 0
    uint64_t wrong, wrong_stored;
    uint64_t worst; // the element to show
    double gap;     // relative to the size of the results: a root mean square
} sb_results;

// Raises.
sb_results sb_trace_results(sb_arena *arena, const sb_matches *matches, const sb_pair *pair);

// Whether the graph shows every wrong element to be within the rounding that its own history amplifies.
bool sb_is_amplified_rounding(const sb_matches *matches, const sb_results *results);
