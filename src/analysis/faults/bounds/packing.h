// Finds overruns among the arrays that libgomp packs into one allocation. An access in a region's own code indexes one
// array, so if it mostly stays within one, then what it reaches beyond that is out of bounds.
#pragma once

#include "analysis/common/check.h"

// An access, and who made it.
typedef struct sb_range_end {
    uint64_t address, block;
    uint32_t thread;
} sb_range_end;

// The lowest and the highest address that a step has reached. All zeros is a start.
typedef struct sb_address_range {
    const sb_allocation *allocation;
    sb_range_end low, high;
    uint32_t size;
    bool is_ignored;
} sb_address_range;

// For an allocation with parts.
sb_address_range sb_address_range_of(const sb_warp *warp, const sb_access *access);

// Returns whether the range has just grown across the end of a part.
bool sb_address_range_add(sb_address_range *range, sb_address_range more);

// The array that the step has overrun, or NULL; and its furthest access outside.
const sb_array_view *sb_address_range_overrun(const sb_address_range *range, const sb_launch_info *info,
                                              sb_range_end *outside);
