#include "transform/agree/arithmetic.h"

#include "base/text.h"
#include "frontend/intrinsics/trusted.h"
#include "frontend/languages/idioms.h"
#include "transform/agree/legalize.h"
#include "transform/vary.h"

typedef struct walk {
    const sb_function *function;
    sb_settling *settling;
    bool has_fma;
} walk;

// Trusted code must run exactly as it is written.
static bool is_trusted(const walk *w, const sb_instruction *instruction)
{
    return sb_is_trusted_code(instruction) || sb_is_trusted_function(w->function);
}

static bool in_users_file(const sb_instruction *instruction)
{
    return instruction->location && sb_location_for_user(&(sb_location){instruction->location->place}).file;
}

static bool is_shift(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_SHL || instruction->form.op == SB_OP_SHR;
}

// Without a reference build, any approximation but a float's quotient or root is likely to be a step of a math
// function.
static bool can_be_accurate(const walk *w, const sb_form *form)
{
    bool is_plain = form->op == SB_OP_DIV || form->op == SB_OP_SQRT || form->op == SB_OP_RCP;
    if (!sb_is_approximate(form))
        return true;
    return w->settling->is_reference ? is_plain || form->op == SB_OP_RSQRT : is_plain && form->type == SB_TYPE_F32;
}

// Calls stay calls, for the linker to bind. Inline assembly keeps its meaning.
static bool is_safe_to_change(const walk *w, sb_behaviour behaviour, const sb_instruction *instruction)
{
    bool is_reference = w->settling->is_reference;
    if (instruction->form.op == SB_OP_CALL || instruction->is_assembly || is_trusted(w, instruction))
        return false;
    if (behaviour == SB_BEHAVIOUR_FAST_MATH)
        return can_be_accurate(w, &instruction->form);
    if (behaviour != SB_BEHAVIOUR_CONVERSION)
        return true;
    // An fma suggests an inlined math function, which relies on the card's own casts.
    return is_shift(instruction) ? is_reference && in_users_file(instruction)
                                 : sb_has_x86_expansion(instruction) && (is_reference || !w->has_fma);
}

static bool choose(void *context, sb_behaviour behaviour, const sb_instruction *instruction)
{
    const walk *w = context;
    if (!is_safe_to_change(w, behaviour, instruction))
        return false;
    w->settling->has_changed = true;
    if (behaviour == SB_BEHAVIOUR_CONTRACTION && w->settling->mixes_fma &&
        (!instruction->location || in_users_file(instruction)))
        w->settling->left |= SB_LEFT_OWN_FMA;
    return true;
}

static bool is_fma(const sb_form *form)
{
    return (form->op == SB_OP_FMA || form->op == SB_OP_MAD) && sb_holds_floats(form->type);
}

static bool multiplies_matrices(const sb_instruction *instruction)
{
    const char *name = instruction->form.op == SB_OP_OPAQUE ? instruction->spelling->mnemonic : "";
    return (sb_starts_with(name, "mma.") || strstr(name, ".mma.") || strstr(name, ".mma_async.")) &&
           !strstr(name, ".s32");
}

static unsigned remaining_differences(const walk *w)
{
    bool is_reference = w->settling->is_reference, adds = false, swaps = false;
    unsigned left = 0;
    SB_EACH (instruction, w->function->instructions) {
        const sb_form *form = &instruction->form;
        bool is_atomic = form->op == SB_OP_ATOM || form->op == SB_OP_RED, is_float = sb_holds_floats(form->type);
        bool may_wrap = is_shift(instruction) && instruction->sources[1].kind == SB_OPERAND_REGISTER &&
                        !sb_idiom_of(instruction).must_clamp && !instruction->is_assembly;
        adds |= is_float && (form->op == SB_OP_ADD || form->op == SB_OP_SUB || form->op == SB_OP_FMA);
        swaps |= is_atomic && form->operation == SB_MOD_CAS;
        left |= is_atomic && is_float && form->operation == SB_MOD_ADD ? SB_LEFT_ATOMICS : 0;
        left |= multiplies_matrices(instruction) ? SB_LEFT_MATRICES : 0;
        if (sb_is_approximate(form) && !is_trusted(w, instruction))
            left |= is_reference ? SB_LEFT_APPROXIMATE : SB_LEFT_NO_REFERENCE;
        left |= !is_reference && (is_fma(form) || may_wrap) ? SB_LEFT_NO_REFERENCE : 0;
    }
    return left | (adds && swaps ? SB_LEFT_ATOMICS : 0);
}

void sb_settle_function(sb_arena *arena, sb_function *function, sb_settling *settling)
{
    walk w = {function, settling};
    SB_EACH (instruction, function->instructions)
        w.has_fma |= is_fma(&instruction->form);
    sb_mark_clamping_shifts(arena, function);
    *function = *sb_vary(arena, function, &(sb_variation){SB_ALL_BEHAVIOURS, settling->is_reference, choose, &w});
    settling->has_changed |= sb_legalize(arena, function);
    settling->left |= remaining_differences(&w);
}
