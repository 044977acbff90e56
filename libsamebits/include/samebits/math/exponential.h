// exp, exp2, expm1 and tanh, from e^x = 2^(k / 128) * e^r, where |r| is at most 2^-8.5.
#ifndef SAMEBITS_MATH_EXPONENTIAL_H
#define SAMEBITS_MATH_EXPONENTIAL_H

#include "stages.h"
#include "tables/exponential.h"

// e^x as power * e^(r.hi + r.lo) * 2^(steps / 128, rounded down). r.lo is below 2^-42.
typedef struct sb_exp_parts {
    double power;
    sb_dd r;
    int steps;
} sb_exp_parts;

// For |x| below 751. The first step of r is exact, and the second has an absolute error below 2^-95.
SB_INLINE sb_exp_parts sb_exp_reduce(double x)
{
    double shifted = sb_fma(x, 128 * SB_LOG2_E, SB_SHIFTER), k = sb_sub(shifted, SB_SHIFTER);
    int steps = (int)sb_to_bits(shifted);
    sb_dd row = sb_row(sb_exp_rows(), steps & 127);
    sb_exp_parts parts = {row.hi, {sb_fma(k, -SB_LN2 / 128, x), sb_fma(k, -SB_LN2_REST / 128, row.lo)}, steps};
    return parts;
}

SB_INLINE sb_exp_parts sb_exp2_reduce(double x)
{
    double shifted = sb_add(x, SB_SHIFTER / 128), rest = sb_sub(x, sb_sub(shifted, SB_SHIFTER / 128));
    int steps = (int)sb_to_bits(shifted);
    sb_dd row = sb_row(sb_exp_rows(), steps & 127), r = sb_two_product(rest, SB_LN2);
    sb_exp_parts parts = {row.hi, {r.hi, sb_add(r.lo, sb_fma(rest, SB_LN2_REST, row.lo))}, steps};
    return parts;
}

SB_INLINE sb_uint32 sb_exp_adjustment(sb_exp_parts parts)
{
    return (sb_uint32)(parts.steps >> 7) << 20;
}

// In units of 2^-71: rounding r costs 1.5, its square 0.5, the polynomial 1.1, the tail 0.5, and lo 1 each time.
#define SB_EXP_BOUND (6 * sb_power_of_two(-71))
SB_INLINE bool sb_exp_estimate(sb_estimate *out, sb_exp_parts parts)
{
    double r = sb_add(parts.r.hi, parts.r.lo);
    double tail = sb_fma(sb_mul(r, r), sb_polynomial(sb_exp_terms(), 5, r), parts.r.lo);
    sb_dd value = sb_fast_fma(parts.power, parts.r.hi, parts.power);
    value.lo = sb_fma(parts.power, tail, value.lo);
    return sb_estimated(out, value, parts.power, SB_EXP_BOUND, sb_exp_adjustment(parts));
}

SB_INLINE bool sb_exp_first(sb_estimate *out, double x)
{
    return sb_within(x, 0, 708) && sb_exp_estimate(out, sb_exp_reduce(x));
}

SB_INLINE bool sb_exp2_first(sb_estimate *out, double x)
{
    return sb_within(x, 0, 1021) && sb_exp_estimate(out, sb_exp2_reduce(x));
}

// Subtracting 1 can cancel 8.5 bits, so r^2 / 2 is kept exactly. The cubic term is at most 2^-19.6 of the result and is
// rounded seven times, the last by the caller; the rest is below 2^-72. That is under 2^-69.
SB_INLINE sb_dd sb_expm1_pair(double x)
{
    sb_exp_parts parts = sb_exp_reduce(x);
    double r = parts.r.hi, half = sb_mul(r, 0.5), power = sb_adjust(parts.power, sb_exp_adjustment(parts));
    sb_dd head = sb_fast_fma(half, r, r), whole = sb_two_sum(power, -1);
    double small = sb_add(sb_fma(parts.r.lo, head.hi, parts.r.lo), head.lo);
    double tail = sb_fma(sb_mul(sb_mul(r, r), r), sb_polynomial(sb_expm1_terms(), 5, r), small);
    sb_dd value = sb_fast_fma(power, head.hi, whole.hi);
    return sb_dd_make(value.hi, sb_fma(power, tail, sb_add(value.lo, whole.lo)));
}

SB_INLINE bool sb_expm1_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 1e-60, 640))
        return false;
    sb_dd value = sb_expm1_pair(x);
    return sb_estimated(out, value, value.hi, sb_power_of_two(-69), 0);
}

// tanh x = m / (m + 2), where m = e^2x - 1. To the error of m, the division adds 2^-69.6.
SB_INLINE bool sb_tanh_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 1e-60, 256))
        return false;
    sb_dd m = sb_expm1_pair(sb_mul(sb_magnitude(x), 2)), divisor = sb_two_sum(m.hi, 2);
    sb_dd value = sb_fast_divide(m, sb_fast_two_sum(divisor.hi, sb_add(divisor.lo, m.lo)));
    return sb_estimated(out, value, value.hi, sb_power_of_two(-68), sb_upper_word(x) & 1U << 31);
}

// 2^(x * factor / 32), or that less 1, for a power below 2^1000. The absolute error of the exponent is 2^-53 of it. The
// shorter polynomial costs 2^-42.4; the longer 2^-44.9, even after cancellation.
SB_INLINE double sb_expf_estimate(double x, double factor, bool less_one)
{
    double shifted = sb_fma(x, factor, SB_SHIFTER), r = sb_fma(x, factor, sb_sub(SB_SHIFTER, shifted));
    int steps = (int)sb_to_bits(shifted);
    double power = sb_adjust(sb_expf_rows()[steps & 31], (sb_uint32)(steps >> 5) << 20);
    if (less_one)
        return sb_fma(sb_mul(power, r), sb_polynomial(sb_expm1f_terms(), 5, r), sb_sub(power, 1));
    return sb_fma(sb_mul(power, r), sb_polynomial(sb_expf_terms(), 4, r), power);
}

SB_INLINE bool sb_expf_first(double *out, float x)
{
    if (!sb_withinf(x, 0, 87.25F))
        return false;
    *out = sb_expf_estimate(sb_widen(x), 32 * SB_LOG2_E, false);
    return true;
}

SB_INLINE bool sb_exp2f_first(double *out, float x)
{
    if (!sb_withinf(x, 0, 125.75F))
        return false;
    *out = sb_expf_estimate(sb_widen(x), 32, false);
    return true;
}

SB_INLINE bool sb_expm1f_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-37F, 88))
        return false;
    *out = sb_expf_estimate(sb_widen(x), 32 * SB_LOG2_E, true);
    return true;
}

SB_INLINE bool sb_tanhf_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-37F, 256))
        return false;
    double m = sb_expf_estimate(sb_widen(x), 64 * SB_LOG2_E, true);
    *out = sb_quotient(m, sb_add(m, 2));
    return true;
}

// The value of `parts`, or that less 1. Taylor's series is good to 2^-100 of e^r - 1.
SB_INLINE sb_scaled sb_exp_refine(sb_exp_parts parts, bool less_one)
{
    int scale = parts.steps >> 7;
    sb_dd r = sb_two_sum(parts.r.hi, parts.r.lo);
    sb_dd rise = sb_dd_product(r, sb_dd_series(sb_inverse_factorials() + 2, 1, 5, 10, r));
    sb_dd whole = sb_two_sum(parts.power, less_one && scale < 200 ? -sb_power_of_two(-scale) : 0);
    return sb_scaled_make(sb_dd_fma(sb_dd_from(parts.power), rise, whole), scale);
}

SB_INLINE sb_scaled sb_exponential_second(double x, int member)
{
    double exponent = member == SB_TANH ? sb_mul(x, 2) : x;
    sb_scaled m = sb_exp_refine(member == SB_EXP2 ? sb_exp2_reduce(x) : sb_exp_reduce(exponent),
                                member == SB_EXPM1 || member == SB_TANH);
    if (member != SB_TANH)
        return m;
    sb_dd divisor = sb_dd_fma(sb_dd_from(2), sb_dd_from(sb_power_of_two(-m.scale)), m.value);
    return sb_scaled_make(sb_fast_divide(m.value, divisor), 0);
}

SB_RARE sb_uint64 sb_exponential_careful(sb_uint64 bits, bool single, int member)
{
    double x = sb_argument(bits, single);
    sb_uint64 size = sb_magnitude_bits(x);
    bool negative = sb_is_negative(x), less_one = member == SB_EXPM1 || member == SB_TANH;
    if (size > SB_INFINITY_BITS)
        return sb_nan_result(single);
    if (size < SB_POWER_BITS(member == SB_TANH ? -27 : -54))
        return less_one ? bits : sb_result(1, single);
    if (size > sb_to_bits(40) && (member == SB_TANH || (member == SB_EXPM1 && negative)))
        return sb_result(negative ? -1 : 1, single);
    if (size > sb_to_bits(single ? 151 : member == SB_EXP2 ? 1076 : 750))
        return negative ? 0 : sb_infinite_result(single);
    sb_uint64 result = sb_settle(sb_exponential_second(x, member), single);
    if (result != SB_UNSETTLED)
        return result;
    sb_wide value;
    return sb_wide_round(&value, sb_exponential_last(&value, x, member), single);
}

SB_STAGES(exp, sb_exponential_careful, SB_EXP)
SB_STAGES(exp2, sb_exponential_careful, SB_EXP2)
SB_STAGES(expm1, sb_exponential_careful, SB_EXPM1)
SB_STAGES(tanh, sb_exponential_careful, SB_TANH)

#endif
