// The constants that ptxas works out at compile time. For approximate instructions it uses the host's accurate
// arithmetic, so the result is not always what the card would have computed.
#pragma once

#include "ptx/ir.h"

// `known` has a bit for each source that is a constant. Returns false if ptxas leaves the instruction to the card.
bool sb_fold(const sb_instruction *instruction, const uint64_t *sources, unsigned known, uint64_t *results);

// The constant that ptxas multiplies by in place of an approximate f32 division by `divisor`, if it does.
bool sb_fold_divisor(uint64_t divisor, uint64_t *reciprocal);

static inline bool sb_is_approximate(const sb_form *form)
{
    return form->rounding == SB_MOD_APPROX || form->rounding == SB_MOD_FULL;
}
