// The instructions that ptxas may move down to their readers, which it does when that frees registers.
#pragma once

#include "ptxas/flow.h"

// For each instruction, whether nothing in its own stretch has to wait for its results.
const bool *sb_movable(sb_arena *scratch, const sb_flow *flow);
