// atan and atan2. Of |x| and |y|, the smaller over the larger is t, from 0 to 1. With c a table's step near t,
// atan t = atan c + atan u, where u = (small - c * large) / (large + c * small).
#ifndef SAMEBITS_MATH_ARCTANGENT_H
#define SAMEBITS_MATH_ARCTANGENT_H

#include "stages.h"
#include "tables/arctangent.h"

// The angle of (x, |y|), as base + atan u.
typedef struct sb_atan_parts {
    sb_dd base, u;
} sb_atan_parts;

// The arguments are the bits of magnitudes from 2^-700 to 2^1000. |u| is below 2^-7.99, and is good to 2^-100.
SB_INLINE sb_atan_parts sb_atan_reduce(sb_uint64 y, sb_uint64 x, sb_uint32 left)
{
    sb_uint32 steep = y > x, mirrored = steep ^ left;
    sb_uint64 swap = (y ^ x) & (0 - (sb_uint64)steep); // a branch would often be mispredicted
    double small = sb_from_bits(y ^ swap), large = sb_from_bits(x ^ swap);
#ifdef __CUDA_ARCH__
    double ratio = sb_mul(small, sb_rough_reciprocal(large));
#else
    double ratio = sb_div(small, large);
#endif
    // Biasing the ratio downward keeps c below 2 t, which makes the numerator exact.
    double shifted = sb_fma(ratio, 1 - 1.0 / 65536, SB_SHIFTER / 128), c = sb_sub(shifted, SB_SHIFTER / 128);
    sb_dd row = sb_dd_flip(sb_row(sb_atan_rows(), (sb_uint32)sb_to_bits(shifted)), mirrored);
    double quarters = (int)(left + mirrored);
    sb_dd divisor = sb_fast_fma(c, small, large);
    double inverse = sb_reciprocal(divisor.hi), numerator = sb_flip(sb_fma(-c, large, small), mirrored);
    double u = sb_mul(numerator, inverse), rest = sb_fma(-u, divisor.lo, sb_fma(-u, divisor.hi, numerator));
    sb_atan_parts parts = {{sb_fma(quarters, SB_PI / 2, row.hi), sb_fma(quarters, SB_PI_REST / 2, row.lo)},
                           {u, sb_mul(rest, inverse)}};
    return parts;
}

// The cubic term is at most 2^-17.5 of the result. It loses 2^-53.8 to the polynomial, and is rounded five times.
SB_INLINE bool sb_atan_estimate(sb_estimate *out, double y, double x)
{
    sb_atan_parts parts = sb_atan_reduce(sb_magnitude_bits(y), sb_magnitude_bits(x), sb_is_negative(x));
    double u = parts.u.hi, square = sb_mul(u, u);
    sb_dd value = sb_fast_two_sum(parts.base.hi, u);
    double tail = sb_fma(u, sb_polynomial(sb_atan_terms(), 3, square), -parts.u.lo);
    value.lo = sb_fma(square, tail, sb_add(sb_add(parts.base.lo, parts.u.lo), value.lo));
    return sb_estimated(out, value, value.hi, sb_power_of_two(-67), sb_upper_word(y) & 1U << 31);
}

SB_INLINE bool sb_atan_first(sb_estimate *out, double x)
{
    return sb_within(x, 1e-100, 1e100) && sb_atan_estimate(out, x, 1);
}

SB_INLINE bool sb_atan2_first(sb_estimate *out, double y, double x)
{
    return sb_within(y, 1e-100, 1e100) && sb_within(x, 1e-100, 1e100) && sb_atan_estimate(out, y, x);
}

// For floats c is 0 or 1, so that |u| is at most tan(pi / 8). The polynomial costs 2^-42.
SB_INLINE double sb_atanf_estimate(float y, float x)
{
    sb_uint32 y_size = sb_to_bitsf(y) & 0x7fffffff, x_size = sb_to_bitsf(x) & 0x7fffffff;
    float small = sb_from_bitsf(y_size < x_size ? y_size : x_size);
    float large = sb_from_bitsf(y_size < x_size ? x_size : y_size);
    sb_uint32 folded = sb_mulf(small, 2.4142137F) > large, left = sb_to_bitsf(x) >> 31;
    sb_uint32 mirrored = (y_size > x_size) ^ left;
    double c = sb_from_bits((sb_uint64)(folded * 0x3ff00000) << 32), below = sb_widen(small), above = sb_widen(large);
    double u = sb_flip(sb_quotient(sb_fma(-c, above, below), sb_fma(c, below, above)), mirrored), square = sb_mul(u, u);
    double base = sb_eighth_turns()[2 * left + (folded | 2 * (mirrored & ~folded))];
    double angle = sb_fma(sb_mul(u, square), sb_polynomial(sb_atanf_terms(), 8, square), sb_add(u, base));
    return sb_flip(angle, sb_to_bitsf(y) >> 31);
}

SB_INLINE bool sb_atanf_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-37F, 1e37F))
        return false;
    *out = sb_atanf_estimate(x, 1);
    return true;
}

SB_INLINE bool sb_atan2f_first(double *out, float y, float x)
{
    if (!sb_withinf(y, 1e-37F, 1e37F) || !sb_withinf(x, 1e-37F, 1e37F))
        return false;
    *out = sb_atanf_estimate(y, x);
    return sb_within(*out, 1e-37, 4);
}

// The exponents of y and x differ by at most 60. The series is good to 2^-99, and the table to 2^-97.
SB_INLINE sb_scaled sb_arctangent_second(double y, double x)
{
    sb_unpacked above = sb_unpack(y), below = sb_unpack(x);
    sb_atan_parts parts = sb_atan_reduce(sb_to_bits(sb_repack(above, above.exponent - below.exponent)),
                                         sb_to_bits(sb_repack(below, 0)), sb_is_negative(x));
    sb_dd series = sb_dd_series(sb_inverse_integers(), 2, 3, 6, sb_dd_product(parts.u, sb_dd_flip(parts.u, 1)));
    return sb_scaled_make(sb_dd_flip(sb_dd_fma(parts.u, series, parts.base), sb_is_negative(y)), 0);
}

// The arctangent of a ratio below 2^-60 lies under the ratio by less than 2^-120 of it. A ratio of doubles is either a
// midpoint or 2^-108 away from one, so the arctangent rounds as the ratio does, but for a tie, which goes down.
SB_INLINE sb_uint64 sb_tiny_arctangent(sb_unpacked y, sb_unpacked x, bool single)
{
    double above = sb_repack(y, 0), below = sb_repack(x, 0), ratio = sb_div(above, below);
    double nudge = sb_flip(sb_power_of_two(-60), sb_fma(-ratio, below, above) <= 0);
    return sb_round_pair(ratio, nudge, y.exponent - x.exponent, single);
}

SB_RARE sb_uint64 sb_arctangent_careful(sb_uint64 y_bits, sb_uint64 x_bits, bool single)
{
    double y = sb_argument(y_bits, single), x = sb_argument(x_bits, single);
    sb_uint64 y_size = sb_magnitude_bits(y), x_size = sb_magnitude_bits(x);
    sb_uint64 sign = sb_sign_result(sb_is_negative(y), single);
    if (y_size > SB_INFINITY_BITS || x_size > SB_INFINITY_BITS)
        return sb_nan_result(single);
    if (y_size == SB_INFINITY_BITS && x_size == SB_INFINITY_BITS)
        return sign | sb_result(sb_is_negative(x) ? 3 * SB_PI / 4 : SB_PI / 4, single);
    if (y_size == 0 || x_size == SB_INFINITY_BITS)
        return sign | (sb_is_negative(x) ? sb_result(SB_PI, single) : 0);
    if (x_size == 0 || y_size == SB_INFINITY_BITS)
        return sign | sb_result(SB_PI / 2, single);
    int gap = sb_unpack(y).exponent - sb_unpack(x).exponent;
    if (gap > 60)
        return sign | sb_result(SB_PI / 2, single);
    if (gap < -60)
        return sign |
               (sb_is_negative(x) ? sb_result(SB_PI, single) : sb_tiny_arctangent(sb_unpack(y), sb_unpack(x), single));
    sb_uint64 result = sb_settle(sb_arctangent_second(y, x), single);
    if (result != SB_UNSETTLED)
        return result;
    sb_wide value;
    return sb_wide_round(&value, sb_arctangent_last(&value, y, x), single);
}

SB_RARE sb_uint64 sb_atan_careful(sb_uint64 bits, bool single, double x)
{
    if (sb_magnitude_bits(sb_argument(bits, single)) < SB_POWER_BITS(-27))
        return bits;
    return sb_arctangent_careful(bits, sb_result(x, single), single);
}

SB_STAGES(atan, sb_atan_careful, 1)
SB_STAGES_2(atan2, sb_arctangent_careful)

#endif
