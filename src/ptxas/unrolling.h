// The loops that ptxas unrolls before it fuses.
#pragma once

#include "ptxas/flow.h"

// About how many copies of the body it makes.
enum { SB_UNROLLED_COPIES = 7 };

// Sizes of a body, in instructions that leave code behind. ptxas's own measure is not known: it unrolls most loops up
// to the first, and few past the second.
enum { SB_LIKELY_UNROLLED = 32, SB_PERHAPS_UNROLLED = 100 };

// For each instruction, a number for the loop that holds it, if that can be unrolled and is small enough; else 0.
const uint32_t *sb_unrolled_loops(sb_arena *scratch, const sb_flow *flow, uint32_t largest);

// The same for every innermost loop of no more blocks than such a body has instructions. A loop's number is that of its
// first block, plus one.
const uint32_t *sb_innermost_loops(sb_arena *scratch, const sb_flow *flow);
