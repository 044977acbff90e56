#include "ptxas/fold.h"

#include "base/bits.h"
#include "semantics/semantics.h"

#include <float.h>
#include <math.h>

static float flushed(float value)
{
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

sb_reciprocal sb_fold_reciprocal(const sb_form *form, uint64_t divisor)
{
    float value = sb_float_of_bits((uint32_t)divisor), scale = 1;
    if (sb_scales_tiny(form) && fabsf(value) < FLT_MIN)
        scale = 0x1p24F;
    else if (sb_scales_huge(form) && fabsf(value) > 0x1p126F)
        scale = 0x1p-2F;
    return (sb_reciprocal){scale, flushed(1 / flushed(value * scale))};
}

// ptxas does not fold a product that would be a NaN, and the multiplication that it leaves in the code has lost .ftz.
// So a subnormal constant times an infinite one is infinite.
static bool loses_ftz(float a, float b)
{
    return isnan(flushed(a) * flushed(b)) && isinf(a * b);
}

static float product(const sb_form *like, float a, float b)
{
    sb_form form = {SB_OP_MUL, SB_TYPE_F32, .flags = loses_ftz(a, b) ? 0 : like->flags & SB_BIT(SB_FLAG_FTZ)};
    uint64_t factors[SB_MOST_SOURCES] = {sb_bits_of_float(a), sb_bits_of_float(b)};
    return sb_float_of_bits((uint32_t)sb_evaluator_of(&form, 0, 2)(&form, factors));
}

static float quotient(const sb_form *form, float dividend, uint64_t divisor)
{
    sb_reciprocal by = sb_fold_reciprocal(form, divisor);
    return product(form, by.scale == 1 ? dividend : product(form, dividend, by.scale), by.value);
}

// ptxas folds each step of the instruction's expansion, so a subnormal operand or result is scaled and rounded twice.
static float approximation(const sb_form *form, const uint64_t *sources)
{
    float given = sb_float_of_bits((uint32_t)sources[0]);
    double x = sb_has(form, SB_FLAG_FTZ) ? flushed(given) : given;
    switch (form->op) {
    case SB_OP_DIV: return quotient(form, given, sources[1]);
    case SB_OP_RCP: return quotient(form, 1, sources[0]);
    case SB_OP_SQRT: return (float)sqrt(x);
    case SB_OP_RSQRT: return (float)(1 / sqrt(x));
    case SB_OP_SIN: return (float)sin((double)flushed(given));
    case SB_OP_COS: return (float)cos(x);
    case SB_OP_LG2: return x == 0 ? NAN : x < FLT_MIN ? (float)log2(x * 0x1p24) - 24 : (float)log2(x);
    case SB_OP_EX2: return x < -126 ? (float)exp2(x / 2) * (float)exp2(x / 2) : (float)exp2(x);
    default: return NAN;
    }
}

// Where one constant decides the result, whatever the other sources are.
static bool is_decided(const sb_form *form, const uint64_t *sources, unsigned known)
{
    if (form->op == SB_OP_SELP)
        return known & 4 && known & (sources[2] ? 1 : 2);
    if (form->op != SB_OP_AND && form->op != SB_OP_OR)
        return false;
    return sources[known >> 1] == (form->op == SB_OP_AND ? 0 : sb_low_bits(sb_type_bits(form->type)));
}

static bool is_left_to_card(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_MUL: return form->type == SB_TYPE_F64 && form->rounding;
    case SB_OP_FMA:
    case SB_OP_MAD:
    case SB_OP_DIV:
    case SB_OP_RCP:
    case SB_OP_SQRT: return sb_kind_of(form->type) >= SB_KIND_FLOAT;
    case SB_OP_ADDC:
    case SB_OP_SUBC:
    case SB_OP_MADC: return true;
    default: return form->op > SB_OP_MOV;
    }
}

bool sb_fold(const sb_instruction *instruction, const uint64_t *sources, unsigned known, uint64_t *results)
{
    sb_form copy = instruction->form, *form = &copy;
    if (known != sb_low_bits(instruction->source_count) && !is_decided(form, sources, known))
        return false;
    if (sb_is_approximate(form)) {
        float value = form->type == SB_TYPE_F32 ? approximation(form, sources) : NAN;
        results[0] = sb_bits_of_float(sb_has(form, SB_FLAG_FTZ) ? flushed(value) : value);
        return !isnan(value);
    }
    if (sb_may_lose_ftz(form) &&
        loses_ftz(sb_float_of_bits((uint32_t)sources[0]), sb_float_of_bits((uint32_t)sources[1])))
        form->flags &= ~SB_BIT(SB_FLAG_FTZ);
    if (is_left_to_card(form))
        return false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        sb_evaluator *evaluate = sb_evaluator_of(form, i, instruction->source_count);
        if (!evaluate)
            return false;
        unsigned bits = sb_type_bits(instruction->results[i].type);
        uint64_t value = evaluate(form, sources) & sb_low_bits(bits);
        // cvt may fill a wider register.
        results[i] = sb_kind_of(form->type) == SB_KIND_SIGNED ? (uint64_t)sb_sign_extend(value, bits) : value;
    }
    return true;
}

static bool fold_in_flow(const sb_flow *flow, uint32_t index, uint64_t results[2])
{
    const sb_instruction *instruction = &flow->function->instructions.items[index];
    if (instruction->source_count > SB_MOST_SOURCES)
        return false;
    uint64_t sources[SB_MOST_SOURCES] = {0};
    unsigned known = 0;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        known |= (unsigned)sb_constant_source(flow, index, i, &sources[i]) << i;
    return known && sb_fold(instruction, sources, known, results);
}

sb_flow sb_folded_flow(sb_arena *scratch, const sb_function *function)
{
    return sb_flow_of(scratch, function, fold_in_flow);
}
