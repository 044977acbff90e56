// The loops that ptxas unrolls before it fuses.
#pragma once

#include "ptx/dataflow.h"

// About how many copies of the body it makes.
enum { SB_UNROLLED_COPIES = 7 };

// Sizes of a body, in instructions that generate machine code. ptxas's own measure is not known: it unrolls most loops
// up to the first, and few past the second.
enum { SB_LIKELY_UNROLLED = 32, SB_PERHAPS_UNROLLED = 100 };

// For each instruction, a number for the loop that holds it, if that can be unrolled and is small enough; else 0.
const uint32_t *sb_unrolled_loops(sb_arena *scratch, const sb_flow *flow, uint32_t largest);

// The same for every innermost loop of up to SB_PERHAPS_UNROLLED blocks. A loop's number is that of its
// first block, plus one.
const uint32_t *sb_innermost_loops(sb_arena *scratch, const sb_flow *flow);
