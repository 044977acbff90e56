// The forms that ptxas can fuse.
#pragma once

#include "ptxas/fold.h"

// An approximate division is a product with a reciprocal, and a reciprocal that keeps subnormals ends by scaling back.
static inline bool sb_is_product(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_MUL: return sb_holds_floats(form->type) && !form->rounding && !sb_has(form, SB_FLAG_SAT);
    case SB_OP_RCP: return form->type == SB_TYPE_F32 && form->rounding == SB_MOD_APPROX && !sb_has(form, SB_FLAG_FTZ);
    case SB_OP_DIV: return form->type == SB_TYPE_F32 && sb_is_approximate(form);
    default: return false;
    }
}

static inline bool sb_is_sum(const sb_form *form)
{
    return (form->op == SB_OP_ADD || form->op == SB_OP_SUB) && sb_holds_floats(form->type) && !form->rounding &&
           !form->source_type;
}
