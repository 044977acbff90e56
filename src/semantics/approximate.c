// Each form does what ptxas's machine code for it does: one operation of the special function unit, and around it
// the scalings that bring subnormal numbers within the unit's reach.
#include "base/arena.h"
#include "semantics/approximate_unit.h"
#include "semantics/formats.h"
#include "semantics/operands.h"

#include <float.h>
#include <math.h>

#define EVALUATOR(name)                                                                                                \
    static uint64_t name(__attribute__((unused)) const sb_form *form, const uint64_t in[SB_MOST_SOURCES])

static inline float apply(uint32_t (*unit)(uint32_t), float x)
{
    return sb_float_of_bits(unit(sb_bits_of_float(x)));
}

// The card's f32 arithmetic has one NaN.
static inline uint32_t result_bits(float x)
{
    return isnan(x) ? SB_UNIT_NAN : sb_bits_of_float(x);
}

static inline bool is_tiny(float x)
{
    return fabsf(x) < FLT_MIN;
}

// Whether 1 / x is subnormal.
static inline bool is_huge(float x)
{
    return fabsf(x) > 1 / FLT_MIN;
}

static inline float flush(float x)
{
    return is_tiny(x) ? copysignf(0, x) : x;
}

// mul.ftz flushes a product that is tiny once rounded to 24 bits, even if rounding it as a subnormal gives FLT_MIN.
static inline float flushed_product(float a, float b)
{
    double exact = (double)flush(a) * flush(b);
    return fabs(exact) < FLT_MIN * (1 - 0x1p-25) ? copysign(0, exact) : exact;
}

// f32, one operand

#define UNIT_ALONE(name, unit)                                                                                         \
    EVALUATOR(name)                                                                                                    \
    {                                                                                                                  \
        return unit(in[0]);                                                                                            \
    }

UNIT_ALONE(rcp_ftz, sb_unit_rcp)
UNIT_ALONE(rsqrt_ftz, sb_unit_rsqrt)
UNIT_ALONE(sqrt_ftz, sb_unit_sqrt)
UNIT_ALONE(ex2_ftz, sb_unit_ex2)
UNIT_ALONE(lg2_ftz, sb_unit_lg2)
UNIT_ALONE(tanh_f32, sb_unit_tanh)

EVALUATOR(rcp_f32)
{
    float x = sb_float_of_bits(in[0]);
    if (!is_tiny(x) && !is_huge(x))
        return sb_unit_rcp(in[0]);
    float scale = is_tiny(x) ? 0x1p24f : 0x1p-2f;
    return result_bits(apply(sb_unit_rcp, x * scale) * scale);
}

EVALUATOR(rsqrt_f32)
{
    float x = sb_float_of_bits(in[0]);
    return is_tiny(x) ? result_bits(apply(sb_unit_rsqrt, x * 0x1p24f) * 0x1p12f) : sb_unit_rsqrt(in[0]);
}

EVALUATOR(sqrt_f32)
{
    float x = sb_float_of_bits(in[0]);
    return is_tiny(x) ? result_bits(apply(sb_unit_sqrt, x * 0x1p24f) * 0x1p-12f) : sb_unit_sqrt(in[0]);
}

EVALUATOR(lg2_f32)
{
    float x = sb_float_of_bits(in[0]);
    return is_tiny(x) ? result_bits(apply(sb_unit_lg2, x * 0x1p24f) - 24) : sb_unit_lg2(in[0]);
}

EVALUATOR(ex2_f32)
{
    float x = sb_float_of_bits(in[0]);
    if (!isless(x, -126))
        return sb_unit_ex2(in[0]);
    float root = apply(sb_unit_ex2, x / 2);
    return sb_bits_of_float(root * root);
}

// Radians times the f32 nearest 1 / 2 pi, rounded towards zero. The product is exact in f64, and a subnormal one,
// however it rounds, is zero to the unit.
static inline uint32_t turns_of(uint32_t radians)
{
    uint64_t exact = sb_bits_of_double((double)sb_float_of_bits(radians) * 0x1.45f306p-3);
    return sb_bits_of_float(sb_double_of_bits(exact & ~sb_low_bits(DBL_MANT_DIG - FLT_MANT_DIG)));
}

EVALUATOR(sin_f32)
{
    return sb_unit_sin(turns_of(in[0]));
}

EVALUATOR(cos_f32)
{
    return sb_unit_cos(turns_of(in[0]));
}

// f32 division

static inline uint32_t scaled_quotient(float a, float b, float scale)
{
    return result_bits(a * scale * apply(sb_unit_rcp, b * scale));
}

EVALUATOR(div_approx)
{
    float a = sb_float_of_bits(in[0]), b = sb_float_of_bits(in[1]);
    return scaled_quotient(a, b, is_tiny(b) ? 0x1p24f : 1);
}

EVALUATOR(div_full)
{
    float a = sb_float_of_bits(in[0]), b = sb_float_of_bits(in[1]);
    return scaled_quotient(a, b, is_tiny(b) ? 0x1p24f : is_huge(b) ? 0x1p-2f : 1);
}

EVALUATOR(div_approx_ftz)
{
    return result_bits(flushed_product(sb_float_of_bits(in[0]), sb_float_of_bits(sb_unit_rcp(in[1]))));
}

EVALUATOR(div_full_ftz)
{
    float a = sb_float_of_bits(in[0]), b = sb_float_of_bits(in[1]);
    if (is_huge(b)) {
        a = flushed_product(a, 0x1p-2f);
        b *= 0x1p-2f;
    }
    return result_bits(flushed_product(a, apply(sb_unit_rcp, b)));
}

// f64

EVALUATOR(rcp_ftz_f64)
{
    return (uint64_t)sb_unit_rcp_high(in[0] >> 32) << 32;
}

EVALUATOR(rsqrt_ftz_f64)
{
    return (uint64_t)sb_unit_rsqrt_high(in[0] >> 32) << 32;
}

// The unit's seed for a positive normal x, after one step of third order.
static double refined_rsqrt(double x)
{
    double seed = sb_double_of_bits((uint64_t)sb_unit_rsqrt_high(sb_bits_of_double(x) >> 32) << 32);
    double error = fma(x, -(seed * seed), 1);
    return fma(fma(error, 0.375, 0.5), seed * error, seed);
}

EVALUATOR(rsqrt_f64)
{
    double x = sb_double_of_bits(in[0]);
    if (isnan(x))
        return in[0] | SB_QUIET_DOUBLE;
    if (x < 0)
        return SB_INVALID_DOUBLE;
    if (x == 0 || isinf(x))
        return sb_bits_of_double(x == 0 ? copysign(INFINITY, x) : 0);
    return sb_bits_of_double(x < DBL_MIN ? refined_rsqrt(x * 0x1p54) * 0x1p27 : refined_rsqrt(x));
}

// f16 and bf16: the f32 result, truncated

EVALUATOR(half)
{
    uint32_t (*unit)(uint32_t) = form->op == SB_OP_EX2 ? sb_unit_ex2 : sb_unit_tanh;
    if (form->type == SB_TYPE_BF16)
        return unit((uint32_t)in[0] << 16) >> 16;
    float result = apply(unit, sb_widen_from((uint16_t)in[0], SB_TYPE_F16));
    // Unlike a conversion towards zero, the unit overflows to infinity.
    return sb_narrow_to(result >= 0x1p16f ? INFINITY : result, SB_TYPE_F16, SB_MOD_RZ, false);
}

EVALUATOR(half_pair)
{
    return sb_both_elements(half, form, in, 1);
}

static const struct {
    sb_op op;
    sb_modifier rounding;
    sb_type type;
    sb_evaluator *plain, *ftz;
} forms[] = {
    {SB_OP_RCP, SB_MOD_APPROX, SB_TYPE_F32, rcp_f32, rcp_ftz},
    {SB_OP_RCP, SB_MOD_APPROX, SB_TYPE_F64, NULL, rcp_ftz_f64},
    {SB_OP_RSQRT, SB_MOD_APPROX, SB_TYPE_F32, rsqrt_f32, rsqrt_ftz},
    {SB_OP_RSQRT, SB_MOD_APPROX, SB_TYPE_F64, rsqrt_f64, rsqrt_ftz_f64},
    {SB_OP_SQRT, SB_MOD_APPROX, SB_TYPE_F32, sqrt_f32, sqrt_ftz},
    {SB_OP_DIV, SB_MOD_APPROX, SB_TYPE_F32, div_approx, div_approx_ftz},
    {SB_OP_DIV, SB_MOD_FULL, SB_TYPE_F32, div_full, div_full_ftz},
    {SB_OP_LG2, SB_MOD_APPROX, SB_TYPE_F32, lg2_f32, lg2_ftz},
    {SB_OP_SIN, SB_MOD_APPROX, SB_TYPE_F32, sin_f32, sin_f32},
    {SB_OP_COS, SB_MOD_APPROX, SB_TYPE_F32, cos_f32, cos_f32},
    {SB_OP_EX2, SB_MOD_APPROX, SB_TYPE_F32, ex2_f32, ex2_ftz},
    {SB_OP_EX2, SB_MOD_APPROX, SB_TYPE_F16, half, NULL},
    {SB_OP_EX2, SB_MOD_APPROX, SB_TYPE_F16X2, half_pair, NULL},
    {SB_OP_EX2, SB_MOD_APPROX, SB_TYPE_BF16, NULL, half},
    {SB_OP_EX2, SB_MOD_APPROX, SB_TYPE_BF16X2, NULL, half_pair},
    {SB_OP_TANH, SB_MOD_APPROX, SB_TYPE_F32, tanh_f32, NULL},
    {SB_OP_TANH, SB_MOD_APPROX, SB_TYPE_F16, half, NULL},
    {SB_OP_TANH, SB_MOD_APPROX, SB_TYPE_F16X2, half_pair, NULL},
    {SB_OP_TANH, SB_MOD_APPROX, SB_TYPE_BF16, half, NULL},
    {SB_OP_TANH, SB_MOD_APPROX, SB_TYPE_BF16X2, half_pair, NULL},
};

sb_evaluator *sb_evaluator_of_approximate(const sb_form *form)
{
    for (size_t i = 0; i < SB_COUNT(forms); i++)
        if (forms[i].op == form->op && forms[i].rounding == form->rounding && forms[i].type == form->type)
            return sb_has(form, SB_FLAG_FTZ) ? forms[i].ftz : forms[i].plain;
    return NULL;
}
