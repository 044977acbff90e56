// Finds whether a launch misses work because of the index that its kernel computes, and not because of its size.
#pragma once

#include "analysis/faults/launches/probe.h"
#include "analysis/faults/unread_index.h"

// The launch falls short along `axis`, in the row of blocks that starts at `first_block`. `stores_more` says whether
// the first missing block would store to new elements.
sb_odd_index sb_find_odd_index(sb_probe *probe, const sb_indexing *indexing, unsigned axis, sb_dimensions first_block,
                               bool stores_more);
