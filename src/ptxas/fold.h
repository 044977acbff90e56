// The constants that ptxas folds at compile time. For approximate instructions it uses the host's accurate
// arithmetic, so the result is not always what the card would have computed.
#pragma once

#include "ptx/dataflow.h"

// A function's dataflow, with the constants that ptxas finds.
sb_flow sb_folded_flow(sb_arena *scratch, const sb_function *function);

// `known` has a bit for each source that is a constant. Returns false if ptxas leaves the instruction to the card.
bool sb_fold(const sb_instruction *instruction, const uint64_t *sources, unsigned known, uint64_t *results);

// Whether this is a multiplication that ptxas may evaluate without its .ftz, if both factors are constants.
static inline bool sb_may_lose_ftz(const sb_form *form)
{
    return form->op == SB_OP_MUL && form->type == SB_TYPE_F32 && !form->rounding && sb_has(form, SB_FLAG_FTZ);
}

// An approximate f32 division by a constant becomes dividend * scale * value.
typedef struct sb_reciprocal {
    float scale, value;
} sb_reciprocal;

sb_reciprocal sb_fold_reciprocal(const sb_form *form, uint64_t divisor);

// The reciprocal unit takes and gives no subnormals, so the forms of div and rcp that promise them scale both operands.
static inline bool sb_scales_tiny(const sb_form *form)
{
    return !sb_has(form, SB_FLAG_FTZ);
}

static inline bool sb_scales_huge(const sb_form *form)
{
    return form->rounding == SB_MOD_FULL || (form->op == SB_OP_RCP && !sb_has(form, SB_FLAG_FTZ));
}
