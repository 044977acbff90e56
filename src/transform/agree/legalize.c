#include "transform/agree/legalize.h"

#include "base/bits.h"
#include "ptx/builder.h"
#include "semantics/host_math.h"

#include <math.h>

static sb_operand integer(sb_type type, uint64_t value)
{
    return (sb_operand){SB_OPERAND_IMMEDIATE, type, .value = value};
}

static sb_operand compare(sb_rewrite *rewrite, sb_modifier how, sb_operand value, double bound)
{
    sb_operand holds = sb_new_register(rewrite, SB_TYPE_PRED);
    uint64_t bits = value.type == SB_TYPE_F64 ? sb_bits_of_double(bound) : sb_bits_of_float((float)bound);
    sb_emit(rewrite, (sb_form){SB_OP_SETP, value.type, .compare = how}, &holds,
            (sb_operand[]){value, integer(value.type, bits)}, 2);
    return holds;
}

static sb_operand choose(sb_rewrite *rewrite, sb_operand condition, sb_operand if_so, sb_operand if_not)
{
    return sb_emit_value(rewrite, (sb_form){SB_OP_SELP, if_so.type}, (sb_operand[]){if_so, if_not, condition}, 3);
}

// The least value that does not fit a signed integer once it is rounded. Large numbers are whole already.
static double overflow_threshold(const sb_form *cast, sb_type signed_type)
{
    if (signed_type == SB_TYPE_S64)
        return 0x1p63;
    if (cast->source_type == SB_TYPE_F32)
        return 0x1p31;
    return cast->rounding == SB_MOD_RPI   ? nextafter(0x1p31 - 1, INFINITY)
           : cast->rounding == SB_MOD_RNI ? 0x1p31 - 0.5
                                          : 0x1p31;
}

// x86's conversion, as in semantics/convert.c. Any value out of range gives the least signed integer, which the card
// gives only below the range. Other types are converted through a signed one, except for a u64 of 2^63 or more.
static void expand_cast(sb_rewrite *rewrite, const sb_instruction *cast)
{
    const sb_form *form = &cast->form;
    sb_operand value = cast->sources[0];
    sb_type intermediate = sb_type_bits(form->type) == 64 || form->type == SB_TYPE_U32 ? SB_TYPE_S64 : SB_TYPE_S32;
    sb_form convert = {SB_OP_CVT, intermediate, form->source_type, form->rounding,
                       .flags = form->flags & SB_BIT(SB_FLAG_FTZ)};
    sb_operand result = sb_emit_value(rewrite, convert, &value, 1);
    result = choose(rewrite, compare(rewrite, SB_MOD_LT, value, overflow_threshold(form, intermediate)), result,
                    integer(intermediate, UINT64_C(1) << (sb_type_bits(intermediate) - 1)));
    if (form->type == SB_TYPE_U64) {
        convert.type = SB_TYPE_U64;
        sb_operand large = sb_emit_value(rewrite, convert, &value, 1);
        large.type = SB_TYPE_S64;
        result = choose(rewrite, compare(rewrite, SB_MOD_GE, value, 0x1p63), large, result);
        result = choose(rewrite, compare(rewrite, SB_MOD_GE, value, 0x1p64), integer(SB_TYPE_S64, 0), result);
    }
    sb_emit(rewrite, (sb_form){SB_OP_CVT, form->type, intermediate}, cast->results, &result, 1);
}

// x86 wraps the count where the card clamps it.
static void expand_shift(sb_rewrite *rewrite, const sb_instruction *shift)
{
    sb_form form = shift->form;
    sb_operand masked[] = {shift->sources[1], integer(SB_TYPE_B32, sb_type_bits(form.type) == 64 ? 63 : 31)};
    masked[0].type = SB_TYPE_B32;
    sb_operand count = sb_emit_value(rewrite, (sb_form){SB_OP_AND, SB_TYPE_B32}, masked, 2);
    count.type = SB_TYPE_U32;
    form.flags &= ~SB_BIT(SB_FLAG_X86);
    sb_emit(rewrite, form, shift->results, (sb_operand[]){shift->sources[0], count}, 2);
}

// Only fma and rsqrt become SB_OP_MATH without being calls. The host has no rsqrt, so a CPU program writes 1 / sqrt(x).
static void expand_math(sb_rewrite *rewrite, const sb_instruction *math)
{
    sb_form form = {SB_OP_FMA, math->form.type, .rounding = SB_MOD_RN};
    if (math->form.function != SB_MATH_rsqrt) {
        sb_emit(rewrite, form, math->results, math->sources, math->source_count);
        return;
    }
    form.op = SB_OP_SQRT;
    sb_operand root = sb_emit_value(rewrite, form, math->sources, 1);
    form.op = SB_OP_RCP;
    sb_emit(rewrite, form, math->results, &root, 1);
}

static bool may_be_fused(const sb_form *form)
{
    bool is_arithmetic = form->op == SB_OP_ADD || form->op == SB_OP_SUB || form->op == SB_OP_MUL;
    return is_arithmetic && sb_holds_floats(form->type) && !form->rounding;
}

bool sb_has_x86_expansion(const sb_instruction *instruction)
{
    const sb_form *form = &instruction->form;
    return form->op != SB_OP_CVT || (sb_is_real(form->source_type) && !sb_has(form, SB_FLAG_SAT));
}

bool sb_legalize(sb_arena *arena, sb_function *function)
{
    const sb_function before = *function;
    sb_rewrite rewrite = sb_rewrite_start(arena, function);
    bool has_changed = false;
    SB_EACH (instruction, before.instructions) {
        sb_instruction kept = *(rewrite.origin = instruction);
        bool is_x86 = sb_has(&kept.form, SB_FLAG_X86), needs_rounding = may_be_fused(&kept.form);
        has_changed |= is_x86 || needs_rounding || kept.form.op == SB_OP_MATH;
        kept.form.rounding = needs_rounding ? SB_MOD_RN : kept.form.rounding;
        if (is_x86)
            (kept.form.op == SB_OP_CVT ? expand_cast : expand_shift)(&rewrite, instruction);
        else if (kept.form.op == SB_OP_MATH)
            expand_math(&rewrite, instruction);
        else
            sb_keep(&rewrite, &kept);
    }
    return has_changed;
}
