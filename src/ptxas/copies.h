// Unrolls a loop as ptxas did, where the copies of its body do not all have the same fate.
#pragma once

#include "ptxas/verdicts.h"

// `function` starts as the flow's own, and is left alone if no loop needs it. Returns a verdict for each instruction
// that it then has.
const sb_verdict *sb_copy_loops(sb_arena *arena, sb_arena *scratch, const sb_flow *flow, const sb_fates *fates,
                                sb_function *function);
