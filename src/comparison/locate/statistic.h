// Tells a CPU result from a statistic of the inputs that is printed beside the same statistic of the GPU's outputs.
#pragma once

#include "comparison/locate/match.h"
#include "comparison/pair.h"

// Whether the host does as much to the GPU's outputs as it does to get its own side, which leaves nothing to stand for
// the kernels. For CPU code that has a log, and shares no computed value with the kernels. Raises.
bool sb_is_statistic_of_inputs(sb_arena *arena, const sb_matches *matches, const sb_pair *pair);
