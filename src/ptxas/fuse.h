// The fusing that ptxas adds to what the PTX says.
#pragma once

#include "ptx/ir.h"
#include "ptxas/sass/sass.h"

// A way to ask ptxas what it makes of the PTX that a function was parsed from. `compile` gives NULL if it cannot say.
typedef struct sb_assembler {
    const sb_sass *(*compile)(void *context);
    void *context;
    const sb_open_order *open_order; // for f64 arithmetic, if nothing else in the function is worth asking about
} sb_assembler;

// Rewrites, in place, each add or sub that ptxas would fuse with its mul into an fma marked SB_FLAG_FUSED, at the
// add's location. Approximate instructions that ptxas fuses, folds or cancels change too: see as_written in ir.h.
// Where the answer can matter it asks `assembler`, and unrolls the loops whose copies ptxas treats differently; if that
// is NULL or has no answer, it goes by rules.
// Returns the first instruction whose fate cannot be told for certain, or NULL. Raises.
const sb_instruction *sb_fuse(sb_arena *arena, sb_function *function, const sb_assembler *assembler);
