#include "transform/vary.h"

#include "frontend/languages/idioms.h"
#include "frontend/languages/math_library.h"
#include "ptxas/ptxas.h"
#include "semantics/host_math.h"
#include "semantics/semantics.h"

static sb_library_kind callee_kind(const sb_instruction *instruction)
{
    const sb_function *callee = sb_callee_of(instruction);
    return callee ? sb_library_kind_of(callee) : SB_LIBRARY_NONE;
}

// Whether sb_fuse made it of two multiplications.
static bool is_scaled_product(const sb_instruction *instruction)
{
    return sb_lowering_of(instruction).written_count == 2 && instruction->form.op == SB_OP_MUL;
}

static bool is_contraction(const sb_instruction *instruction, bool is_reference)
{
    const sb_form *form = &instruction->form;
    if (form->op != SB_OP_FMA)
        return is_scaled_product(instruction);
    return form->rounding == SB_MOD_RN && sb_is_real(form->type) && !form->source_type &&
           (is_reference || sb_lowering_of(instruction).is_fused || sb_has(form, SB_FLAG_TESLA));
}

// A CPU has no half-precision functions to set against the card's.
static bool is_fast_form(const sb_form *form)
{
    if (sb_is_approximate(form))
        return sb_is_real(form->type);
    return sb_has(form, SB_FLAG_FTZ) || (sb_has(form, SB_FLAG_TESLA) && form->op != SB_OP_FMA);
}

static bool is_fast(const sb_instruction *instruction)
{
    sb_lowering lowering = sb_lowering_of(instruction);
    return !lowering.is_auxiliary && is_fast_form(&(lowering.as_written ?: instruction)->form);
}

static sb_form accurate(sb_form form)
{
    form.flags &= ~(SB_BIT(SB_FLAG_FTZ) | (form.op == SB_OP_FMA ? 0 : SB_BIT(SB_FLAG_TESLA)));
    if (!sb_is_approximate(&form))
        return form;
    switch (form.op) {
    case SB_OP_RSQRT: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_rsqrt};
    case SB_OP_SIN: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_sin};
    case SB_OP_COS: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_cos};
    case SB_OP_LG2: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_log2};
    case SB_OP_EX2: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_exp2};
    case SB_OP_TANH: return (sb_form){SB_OP_MATH, form.type, .function = SB_MATH_tanh};
    default: form.rounding = SB_MOD_RN; return form;
    }
}

static bool differs_on_x86(const sb_instruction *instruction)
{
    sb_form form = instruction->form;
    if (form.op == SB_OP_SHL || form.op == SB_OP_SHR) {
        const sb_operand *count = &instruction->sources[1];
        if (sb_idiom_of(instruction).must_clamp ||
            (count->kind == SB_OPERAND_IMMEDIATE && count->value < sb_type_bits(form.type)))
            return false;
    } else if (form.op != SB_OP_CVT) {
        return false;
    }
    form.flags |= SB_BIT(SB_FLAG_X86);
    return sb_evaluator_of(&form, 0, instruction->source_count);
}

unsigned sb_behaviours_of(const sb_instruction *instruction, bool is_reference)
{
    if (sb_is_trusted_code(instruction))
        return 0;
    if (sb_idiom_of(instruction).remainder_of)
        return 1U << SB_BEHAVIOUR_MATH;
    sb_library_kind callee = callee_kind(instruction);
    return (unsigned)is_contraction(instruction, is_reference) << SB_BEHAVIOUR_CONTRACTION |
           (unsigned)(callee == SB_LIBRARY_ACCURATE) << SB_BEHAVIOUR_MATH |
           (unsigned)(callee == SB_LIBRARY_FAST || is_fast(instruction)) << SB_BEHAVIOUR_FAST_MATH |
           (unsigned)differs_on_x86(instruction) << SB_BEHAVIOUR_CONVERSION;
}

bool sb_is_math_library(const sb_function *function)
{
    return sb_library_kind_of(function) != SB_LIBRARY_NONE;
}

static unsigned chosen_behaviours(const sb_variation *variation, const sb_instruction *instruction)
{
    unsigned behaviours = variation->behaviours & sb_behaviours_of(instruction, variation->is_reference);
    for (sb_behaviour each = 0; variation->chosen && each < SB_BEHAVIOUR_COUNT; each++)
        if (behaviours >> each & 1 && !variation->chosen(variation->context, each, instruction))
            behaviours &= ~(1U << each);
    return behaviours;
}

static void unfuse(sb_rewrite *rewrite, const sb_instruction *fma)
{
    sb_form form = {SB_OP_MUL, fma->form.type, .rounding = SB_MOD_RN, .flags = fma->form.flags & SB_BIT(SB_FLAG_FTZ)};
    sb_operand terms[] = {sb_emit_value(rewrite, form, fma->sources, 2), fma->sources[2]};
    form.op = SB_OP_ADD;
    form.flags |= fma->form.flags & SB_BIT(SB_FLAG_SAT);
    sb_emit(rewrite, form, fma->results, terms, 2);
}

static void change(sb_rewrite *rewrite, unsigned behaviours)
{
    sb_instruction changed = *rewrite->origin;
    sb_lowering lowering = sb_lowering_of(&changed);
    bool is_accurate = behaviours >> SB_BEHAVIOUR_FAST_MATH & 1;
    if (lowering.as_written && (is_accurate || (behaviours && is_scaled_product(&changed)))) {
        for (uint32_t i = 0; i < lowering.written_count; i++) {
            sb_instruction written = lowering.as_written[i];
            written.form = is_accurate ? accurate(written.form) : written.form;
            sb_keep(rewrite, &written);
        }
        return;
    }
    if (is_accurate)
        changed.form = accurate(changed.form);
    if (behaviours >> SB_BEHAVIOUR_CONVERSION & 1)
        changed.form.flags |= SB_BIT(SB_FLAG_X86);
    if (behaviours >> SB_BEHAVIOUR_CONTRACTION & 1)
        unfuse(rewrite, &changed);
    else
        sb_keep(rewrite, &changed);
}

sb_function *sb_vary(sb_arena *arena, const sb_function *function, const sb_variation *variation)
{
    sb_function *copy = SB_NEW(arena, sb_function, 1);
    *copy = *function;
    if (sb_is_math_library(function))
        return copy;
    sb_rewrite rewrite = sb_rewrite_start(arena, copy);
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const sb_instruction *instruction = rewrite.origin = &function->instructions.items[i];
        unsigned behaviours = chosen_behaviours(variation, instruction);
        if (behaviours && sb_idiom_of(instruction).remainder_of)
            sb_emit(&rewrite, (sb_form){SB_OP_MATH, instruction->form.type, .function = SB_MATH_fmod},
                    instruction->results, sb_idiom_of(instruction).remainder_of, 2);
        else if (instruction->form.op != SB_OP_CALL)
            change(&rewrite, behaviours);
        else if (behaviours || (variation->is_reference && callee_kind(instruction) == SB_LIBRARY_FMA))
            i += sb_replace_call(&rewrite, function->instructions.count - i - 1);
        else
            sb_keep(&rewrite, instruction);
    }
    return copy;
}
