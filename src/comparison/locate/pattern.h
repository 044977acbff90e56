// Describes where and how a GPU result differs from the CPU's.
#pragma once

#include "comparison/locate/results.h"

// A sentence, or NULL if there is no pattern. Raises.
const char *sb_pattern_of(sb_arena *arena, const sb_results *results);
