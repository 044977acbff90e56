// Compares two stored arrays of strings.
#pragma once

#include "diff/outcome.h"
#include "diff/stored.h"

static inline bool sb_is_string(sb_dtype type)
{
    return type.kind == 'S' || type.kind == 'U';
}

// They have one shape. Raises.
void sb_compare_strings(sb_arena *arena, sb_stored arrays[2], sb_diff_outcome *outcome);
