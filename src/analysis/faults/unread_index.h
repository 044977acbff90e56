// Finds an index in which a launch's threads differ, and that its kernel never reads.
#pragma once

#include "analysis/common/flow.h"

typedef struct sb_odd_index {
    const sb_instruction *instruction; // that computes the index; NULL if nothing is odd about it
    char message[128];                 // for the finding
} sb_odd_index;

// If there is such an index along `unread`, blames the one that the kernel takes along `axis`.
sb_odd_index sb_find_unread_index(const sb_launch *launch, const sb_indexing *indexing, unsigned axis, unsigned unread);

// An index that takes the block's size along an axis, but only one of the two indices in which the launch's threads
// differ along it. That is no fault by itself, but explains a race or a gap.
sb_odd_index sb_find_partial_index(sb_arena *arena, const sb_launch *launch);
