// Arithmetic in f32, f16 and bf16, and their pairs. Every NaN that it gives is the canonical one.
#include "semantics/formats.h"
#include "semantics/operands.h"
#include "semantics/rules.h"

#include <float.h>
#include <math.h>

#define PLAIN(name, expression)                                                                                        \
    static uint64_t name(const sb_form *form, const uint64_t *in)                                                      \
    {                                                                                                                  \
        (void)form;                                                                                                    \
        float result = expression;                                                                                     \
        return isnan(result) ? sb_canonical_nan(SB_TYPE_F32) : sb_bits_of_float(result);                               \
    }
#define SOURCE(index) sb_float_of_bits((uint32_t)in[index])
PLAIN(plain_add, SOURCE(0) + SOURCE(1))
PLAIN(plain_subtract, SOURCE(0) - SOURCE(1))
PLAIN(plain_multiply, SOURCE(0) * SOURCE(1))
PLAIN(plain_fma, fmaf(SOURCE(0), SOURCE(1), SOURCE(2)))
PLAIN(plain_divide, SOURCE(0) / SOURCE(1))
PLAIN(plain_reciprocal, 1 / SOURCE(0))
PLAIN(plain_root, sqrtf(SOURCE(0)))

static double operand(const sb_form *form, uint64_t bits)
{
    return sb_read_float(form, bits, form->type);
}

// In a mixed form such as fma.rn.f32.f16, every source but the addend has the second type.
static double leading_operand(const sb_form *form, uint64_t bits)
{
    return sb_read_float(form, bits, form->source_type ? form->source_type : form->type);
}

static uint64_t finish(const sb_form *form, double value)
{
    uint64_t bits = sb_narrow_to(value, form->type, form->rounding, sb_has(form, SB_FLAG_FTZ));
    return form->flags & (FLAG(SAT) | FLAG(RELU)) ? sb_limit(form, bits, form->type) : bits;
}

// The sum of finite numbers, rounded to odd, so that rounding it again to a narrower format is correct.
static inline double sum_rounded_to_odd(double a, double b)
{
    double sum = a + b, from_b = sum - a, error = (a - (sum - from_b)) + (b - from_b);
    uint64_t bits = sb_bits_of_double(sum), inexact = error != 0, too_large = (bits ^ sb_bits_of_double(error)) >> 63;
    return sb_double_of_bits((bits - (inexact & too_large)) | inexact);
}

static uint64_t finish_sum(const sb_form *form, double a, double b)
{
    double sum = a + b;
    if (sum == 0 && form->rounding == SB_MOD_RM)
        return finish(form, -(-a - b));
    return finish(form, isfinite(sum) ? sum_rounded_to_odd(a, b) : sum);
}

// The math library rounds f32 sums down or toward zero on its main paths, so the normal range has a fast path.
static inline uint64_t directed_sum(const sb_form *form, double a, double b)
{
    if (!(fabs(a + b) > FLT_MIN && fabs(a + b) < FLT_MAX))
        return finish_sum(form, a, b);
    uint64_t bits = sb_bits_of_double(sum_rounded_to_odd(a, b)), dropped = sb_low_bits(53 - 24);
    uint64_t away = (bits >> 63) & (form->rounding == SB_MOD_RM);
    return sb_bits_of_float((float)sb_double_of_bits((bits + (-away & dropped)) & ~dropped));
}

static uint64_t directed_add(const sb_form *form, const uint64_t *in)
{
    return directed_sum(form, SOURCE(0), SOURCE(1));
}

static uint64_t directed_fma(const sb_form *form, const uint64_t *in)
{
    return directed_sum(form, (double)SOURCE(0) * SOURCE(1), SOURCE(2));
}

static uint64_t add(const sb_form *form, const uint64_t *in)
{
    double b = operand(form, in[1]);
    return finish_sum(form, leading_operand(form, in[0]), form->op == SB_OP_SUB ? -b : b);
}

// A product of two 24-bit significands is exact in a double.
static uint64_t multiply(const sb_form *form, const uint64_t *in)
{
    return finish(form, operand(form, in[0]) * operand(form, in[1]));
}

static uint64_t multiply_add(const sb_form *form, const uint64_t *in)
{
    return finish_sum(form, leading_operand(form, in[0]) * leading_operand(form, in[1]), operand(form, in[2]));
}

static uint64_t tesla_multiply_add(const sb_form *form, const uint64_t *in)
{
    uint64_t product = sb_bits_of_double(operand(form, in[0]) * operand(form, in[1]));
    return finish_sum(form, sb_double_of_bits(product & ~sb_low_bits(53 - 24)), operand(form, in[2]));
}

// Double rounding is harmless here: an inexact quotient or root of floats is never that close to a float or a tie.
static uint64_t divide(const sb_form *form, const uint64_t *in)
{
    return finish(form, operand(form, in[0]) / operand(form, in[1]));
}

static uint64_t reciprocal(const sb_form *form, const uint64_t *in)
{
    return finish(form, 1 / operand(form, in[0]));
}

static uint64_t root(const sb_form *form, const uint64_t *in)
{
    return finish(form, sqrt(operand(form, in[0])));
}

// The card does these with an addition, so they too lose a NaN's payload.
static uint64_t change_sign(const sb_form *form, const uint64_t *in)
{
    if (sb_is_nan(in[0], form->type))
        return sb_canonical_nan(form->type);
    uint64_t bits = sb_has(form, SB_FLAG_FTZ) ? sb_flush(in[0], form->type) : in[0];
    uint64_t sign = sb_format_of(form->type).sign;
    return form->op == SB_OP_NEG ? bits ^ sign : bits & ~sign;
}

static uint64_t copy_sign(const sb_form *form, const uint64_t *in)
{
    uint64_t sign = sb_format_of(form->type).sign;
    return (in[0] & sign) | (in[1] & ~sign);
}

static uint64_t pair(const sb_form *form, const uint64_t *in)
{
    switch (form->op) {
    case SB_OP_ADD:
    case SB_OP_SUB: return sb_both_elements(add, form, in, 2);
    case SB_OP_MUL: return sb_both_elements(multiply, form, in, 2);
    case SB_OP_FMA: return sb_both_elements(multiply_add, form, in, 3);
    default: return sb_both_elements(change_sign, form, in, 1);
    }
}

#define SINGLES (TYPE(F32) | HALVES)
#define ANY (MOD(NONE) | ROUNDINGS)
#define FTZ_SAT (FLAG(FTZ) | FLAG(SAT))

const sb_rule sb_float_rules[] = {
    {OP(ADD), plain_add, TYPE(F32), .roundings = NEAREST},
    {OP(SUB), plain_subtract, TYPE(F32), .roundings = NEAREST},
    {OP(MUL), plain_multiply, TYPE(F32), .roundings = NEAREST},
    {OP(FMA), plain_fma, TYPE(F32), .roundings = NEAREST},
    {OP(DIV), plain_divide, TYPE(F32), .roundings = MOD(RN)},
    {OP(RCP), plain_reciprocal, TYPE(F32), .roundings = MOD(RN)},
    {OP(SQRT), plain_root, TYPE(F32), .roundings = MOD(RN)},
    {OP(ADD), directed_add, TYPE(F32), .roundings = MOD(RZ) | MOD(RM)},
    {OP(FMA), directed_fma, TYPE(F32), .roundings = MOD(RZ) | MOD(RM)},

    {OP(ADD) | OP(SUB), add, TYPE(F32), .roundings = ANY, .may = FTZ_SAT},
    {OP(MUL), multiply, TYPE(F32), .roundings = ANY, .may = FTZ_SAT},
    {OP(FMA) | OP(MAD), multiply_add, TYPE(F32), .roundings = ANY, .may = FTZ_SAT},
    {OP(DIV), divide, TYPE(F32), .roundings = ROUNDINGS, .may = FLAG(FTZ)},
    {OP(RCP), reciprocal, TYPE(F32), .roundings = ROUNDINGS, .may = FLAG(FTZ)},
    {OP(SQRT), root, TYPE(F32), .roundings = ROUNDINGS, .may = FLAG(FTZ)},
    {OP(NEG) | OP(ABS), change_sign, SINGLES, .may = FLAG(FTZ)},
    {OP(COPYSIGN), copy_sign, TYPE(F32) | TYPE(F64)},

    {OP(ADD) | OP(SUB), add, HALVES, .roundings = NEAREST, .may = FTZ_SAT},
    {OP(MUL), multiply, HALVES, .roundings = NEAREST, .may = FTZ_SAT},
    {OP(FMA), multiply_add, HALVES, .roundings = NEAREST, .may = FTZ_SAT | FLAG(RELU)},
    {OP(ADD) | OP(SUB) | OP(MUL), pair, HALF_PAIRS, .roundings = NEAREST, .may = FTZ_SAT},
    {OP(FMA), pair, HALF_PAIRS, .roundings = NEAREST, .may = FTZ_SAT | FLAG(RELU)},
    {OP(NEG) | OP(ABS), pair, HALF_PAIRS, .may = FLAG(FTZ)},

    {OP(ADD) | OP(SUB) | OP(MUL) | OP(FMA), pair, TYPE(F32X2), .roundings = ANY, .may = FLAG(FTZ)},
    {OP(ADD) | OP(SUB), add, TYPE(F32), HALVES, .roundings = ANY, .may = FLAG(SAT)},
    {OP(FMA), multiply_add, TYPE(F32), HALVES, .roundings = ROUNDINGS, .may = FLAG(SAT)},

    {OP(FMA) | OP(MAD), tesla_multiply_add, TYPE(F32), .roundings = NEAREST, .may = FTZ_SAT, .must = FLAG(TESLA)},
    {0},
};
