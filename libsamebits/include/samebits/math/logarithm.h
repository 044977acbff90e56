// log, log2, log10 and log1p, from log x = exponent * log 2 - log c + log(1 + r), where x = m * 2^exponent with m from
// 0.71 to 1.42, c is a table's value near 1 / m, and r = m * c - 1. Near 1, c is 1, so that nothing cancels.
#ifndef SAMEBITS_MATH_LOGARITHM_H
#define SAMEBITS_MATH_LOGARITHM_H

#include "stages.h"
#include "tables/logarithm.h"

typedef struct sb_log_parts {
    double m;
    int exponent;
    sb_uint32 place; // where m lies in its range, from 0 to 2^20
} sb_log_parts;

// `x` is positive and normal, and `start` is the upper word of the least m.
SB_INLINE sb_log_parts sb_log_split(double x, sb_uint32 start)
{
    sb_uint32 offset = sb_upper_word(x) - start;
    sb_log_parts parts = {sb_adjust(x, 0 - (offset & 0xfff00000)), (int)offset >> 20, offset & 0xfffff};
    return parts;
}

// c has eight bits, which makes r exact. |r| is below 2^-7.4.
SB_INLINE double sb_log_factor(sb_dd row)
{
    return sb_from_bits(SB_POWER_BITS(0) ^ (sb_to_bits(row.lo) & 255) << 45);
}

// Adds the rest of a sum x + x_rest to r. Where that is inexact, by 2^-105, the logarithm is above 2^-9.
SB_INLINE sb_dd sb_log_widen(double r, double x_rest, double c, int exponent)
{
    return sb_fast_two_sum(r, sb_mul(x_rest, sb_adjust(c, (sb_uint32)-exponent << 20)));
}

// log(x + x_rest). All but the cubic term is good to 2^-79. The absolute error of that is 2^-52.4 r^3 from the
// polynomial, and 2^-54.5 r^3 from each of five roundings and from x_rest: under 2^-51 r^3, which is under 2^-65.8.
SB_INLINE sb_dd sb_log_pair(double x, bool has_rest, double x_rest, double *cube)
{
    sb_log_parts parts = sb_log_split(x, SB_LOG_START);
    sb_dd row = sb_row(sb_log_rows(), parts.place >> 13);
    double c = sb_log_factor(row), exponent = parts.exponent;
    sb_dd r = sb_dd_from(sb_fma(parts.m, c, -1));
    if (has_rest)
        r = sb_log_widen(r.hi, x_rest, c, parts.exponent);
    sb_dd head = sb_fast_fma(sb_mul(r.hi, -0.5), r.hi, r.hi);
    sb_dd value = sb_fast_two_sum(sb_fma(exponent, SB_SHORT_LN2, row.hi), head.hi);
    double small = sb_add(sb_add(sb_fma(exponent, SB_SHORT_LN2_REST, row.lo), head.lo), value.lo);
    if (has_rest)
        small = sb_add(small, sb_fma(-r.lo, head.hi, r.lo));
    *cube = sb_mul(sb_mul(r.hi, r.hi), r.hi);
    return sb_dd_make(value.hi, sb_fma(*cube, sb_polynomial(sb_log_terms(), 6, r.hi), small));
}

SB_INLINE bool sb_is_positive_normal(double x)
{
    return sb_upper_word(x) - 0x00100000 < 0x7fe00000;
}

SB_INLINE bool sb_is_positive_normalf(float x)
{
    return sb_to_bitsf(x) - 0x00800000 < 0x7f000000;
}

SB_INLINE bool sb_log_first(sb_estimate *out, double x)
{
    if (!sb_is_positive_normal(x))
        return false;
    double cube;
    sb_dd value = sb_log_pair(x, false, 0, &cube);
    return sb_estimated(out, value, value.hi, 1.25 * sb_power_of_two(-66), 0);
}

// lo is below 2^-16.3, and the product rounds it twice more.
SB_INLINE bool sb_log_rebase(sb_estimate *out, double factor, double factor_rest)
{
    sb_dd value = sb_two_product(out->value.hi, factor);
    value.lo = sb_fma(out->value.lo, factor, sb_fma(out->value.hi, factor_rest, value.lo));
    return sb_estimated(out, value, value.hi, 1.5 * sb_power_of_two(-66), 0);
}

SB_INLINE bool sb_log2_first(sb_estimate *out, double x)
{
    return sb_log_first(out, x) && sb_log_rebase(out, SB_LOG2_E, SB_LOG2_E_REST);
}

SB_INLINE bool sb_log10_first(sb_estimate *out, double x)
{
    return sb_log_first(out, x) && sb_log_rebase(out, SB_LOG10_E, SB_LOG10_E_REST);
}

SB_INLINE bool sb_log1p_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 1e-60, 1e290) || sb_upper_word(x) >= sb_upper_word(-1))
        return false;
    double cube;
    sb_dd whole = sb_two_sum(x, 1), value = sb_log_pair(whole.hi, true, whole.lo, &cube);
    return sb_estimated(out, value, value.hi, 1.25 * sb_power_of_two(-66), 0);
}

// Here |r| is below 2^-7. The error is the polynomial's, 2^-41.5 or 2^-49.7, and 2^-51 from the roundings.
SB_INLINE double sb_logf_estimate(double x, bool fine)
{
    sb_log_parts parts = sb_log_split(x, SB_LOGF_START);
    sb_dd row = sb_row(sb_logf_rows(), parts.place >> 14);
    double r = sb_fma(parts.m, row.hi, -1);
    double slope = fine ? sb_polynomial(sb_powf_terms(), 6, r) : sb_polynomial(sb_logf_terms(), 5, r);
    return sb_fma(r, slope, sb_fma(parts.exponent, SB_LN2, row.lo));
}

SB_INLINE bool sb_logf_first(double *out, float x)
{
    if (!sb_is_positive_normalf(x))
        return false;
    *out = sb_logf_estimate(sb_widen(x), false);
    return true;
}

SB_INLINE bool sb_log2f_first(double *out, float x)
{
    if (!sb_logf_first(out, x))
        return false;
    *out = sb_mul(*out, SB_LOG2_E);
    return true;
}

SB_INLINE bool sb_log10f_first(double *out, float x)
{
    if (!sb_logf_first(out, x))
        return false;
    *out = sb_mul(*out, SB_LOG10_E);
    return true;
}

// 1 + x is exact from 2^-29 up to where the 1 no longer counts.
SB_INLINE bool sb_log1pf_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-8F, 3e38F) || sb_to_bitsf(x) >= sb_to_bitsf(-1))
        return false;
    *out = sb_logf_estimate(sb_add(sb_widen(x), 1), false);
    return true;
}

// log(x + x_rest), to 2^-100. `x` may be subnormal.
SB_INLINE sb_dd sb_log_refine(double x, double x_rest)
{
    sb_unpacked unpacked = sb_unpack(x);
    sb_log_parts parts = sb_log_split(sb_repack(unpacked, 0), SB_LOG_START);
    int exponent = unpacked.exponent + parts.exponent;
    sb_dd row = sb_row(sb_log_rows(), parts.place >> 13), base = sb_fast_two_sum(row.hi, row.lo);
    base.lo = sb_add(base.lo, sb_log_rests()[parts.place >> 13]);
    double c = sb_log_factor(row);
    sb_dd r = sb_dd_from(sb_fma(parts.m, c, -1));
    if (x_rest != 0 && exponent < 200)
        r = sb_log_widen(r.hi, x_rest, c, exponent);
    base = sb_dd_fma(sb_dd_from(exponent), sb_dd_make(SB_LN2, SB_LN2_REST), base);
    return sb_dd_fma(r, sb_dd_series(sb_inverse_integers(), 1, 7, 14, sb_dd_flip(r, 1)), base);
}

SB_INLINE sb_scaled sb_logarithm_second(double x, int member)
{
    sb_dd whole = member == SB_LOG1P ? sb_two_sum(x, 1) : sb_dd_from(x);
    sb_dd value = sb_log_refine(whole.hi, whole.lo);
    if (member == SB_LOG2 || member == SB_LOG10)
        value = sb_dd_product(value, member == SB_LOG2 ? sb_dd_make(SB_LOG2_E, SB_LOG2_E_REST)
                                                       : sb_dd_make(SB_LOG10_E, SB_LOG10_E_REST));
    return sb_scaled_make(value, 0);
}

SB_RARE sb_uint64 sb_logarithm_careful(sb_uint64 bits, bool single, int member)
{
    double x = sb_argument(bits, single);
    if (member == SB_LOG1P && sb_magnitude_bits(x) < SB_POWER_BITS(single ? -25 : -54))
        return bits;
    sb_uint64 whole = sb_to_bits(member == SB_LOG1P ? sb_add(x, 1) : x);
    if (whole << 1 == 0)
        return sb_infinite_result(single) | sb_sign_result(true, single);
    if (whole >= SB_INFINITY_BITS)
        return whole == SB_INFINITY_BITS ? bits : sb_nan_result(single);
    if (member != SB_LOG1P && whole == SB_POWER_BITS(0))
        return 0;
    sb_uint64 result = sb_settle(sb_logarithm_second(x, member), single);
    if (result != SB_UNSETTLED)
        return result;
    sb_wide value;
    return sb_wide_round(&value, sb_logarithm_last(&value, x, member), single);
}

SB_STAGES(log, sb_logarithm_careful, SB_LOG)
SB_STAGES(log2, sb_logarithm_careful, SB_LOG2)
SB_STAGES(log10, sb_logarithm_careful, SB_LOG10)
SB_STAGES(log1p, sb_logarithm_careful, SB_LOG1P)

#endif
