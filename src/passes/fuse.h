// The fusing that ptxas adds to what the PTX says.
#pragma once

#include "ptx/ir.h"

// Rewrites, in place, each add or sub that ptxas would fuse with its mul into an fma marked SB_FLAG_FUSED, at the
// add's location. Approximate instructions that ptxas fuses, folds or cancels change too: see as_written in ir.h.
// Returns the first instruction whose fate cannot be predicted for certain, or NULL. Raises.
const sb_instruction *sb_fuse(sb_arena *arena, sb_function *function);
