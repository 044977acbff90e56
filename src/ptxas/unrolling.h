// Unrolls a loop as ptxas did, where the copies of its body are not all fused alike.
#pragma once

#include "ptxas/decisions.h"

// `function` must start as a copy of the flow's, and is unchanged if no loop needs unrolling. Returns a decision for
// each of its instructions.
const sb_decision *sb_unroll_loops(sb_arena *arena, sb_arena *scratch, const sb_flow *flow, const sb_decisions *decided,
                                   sb_function *function);
