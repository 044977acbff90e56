// The loops that ptxas unrolls before it fuses.
#pragma once

#include "passes/flow.h"

// About how many copies of the body it makes.
enum { SB_UNROLLED_COPIES = 7 };

// For each instruction, a number for the unrolled loop that holds it, or 0.
const uint32_t *sb_unrolled_loops(sb_arena *scratch, const sb_flow *flow);
