#include "transform/tesla.h"

#include "frontend/languages/math_library.h"
#include "semantics/semantics.h"

// Leaves alone an instruction that cannot have the flag.
static void add_flag(sb_instruction *instruction, sb_flag flag)
{
    sb_form form = instruction->form;
    form.flags |= SB_BIT(flag);
    if (sb_evaluator_of(&form, 0, instruction->source_count))
        instruction->form = form;
}

void sb_tesla(sb_function *function)
{
    // Today's math library depends on a true fma, and so did that generation's own fmaf.
    if (sb_library_kind_of(function) != SB_LIBRARY_NONE)
        return;
    SB_EACH (instruction, function->instructions) {
        sb_form *form = &instruction->form;
        if (form->type != SB_TYPE_F32 && form->source_type != SB_TYPE_F32)
            continue;
        if (form->op == SB_OP_MAD)
            form->op = SB_OP_FMA;
        if (form->op == SB_OP_FMA)
            add_flag(instruction, SB_FLAG_TESLA);
        add_flag(instruction, SB_FLAG_FTZ);
    }
}
