// Finds whether a launch misses work because of the index that its kernel computes, and not because of its size.
#pragma once

#include "analysis/common/flow.h"
#include "analysis/faults/launches/probe.h"

typedef struct sb_odd_index {
    const sb_instruction *instruction; // that computes the index; NULL if nothing is odd about it
    char message[128];                 // for the finding
} sb_odd_index;

// The launch falls short along `axis`, in the row of blocks that starts at `first_block`. `stores_more` says whether
// the first missing block would store to new elements.
sb_odd_index sb_find_odd_index(sb_probe *probe, const sb_indexing *indexing, unsigned axis, sb_dimensions first_block,
                               bool stores_more);
