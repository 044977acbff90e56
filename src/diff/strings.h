// Compares two stored arrays of strings.
#pragma once

#include "arrays/stored.h"
#include "diff/outcome.h"

// They have one shape. Raises.
void sb_compare_strings(sb_arena *arena, sb_stored arrays[2], sb_diff_outcome *outcome);
