// pow, as e^(y log x).
#ifndef SAMEBITS_MATH_POWER_H
#define SAMEBITS_MATH_POWER_H

#include "exponential.h"
#include "logarithm.h"

// Whether y is an integer of size below 1e15. An odd one sets the top bit of `sign`.
SB_INLINE bool sb_is_small_integer(double y, sb_uint32 *sign)
{
    double shifted = sb_add(y, SB_SHIFTER);
    *sign = (sb_uint32)sb_to_bits(shifted) << 31;
    return sb_within(y, 0, 1e15) && sb_to_bits(sb_sub(shifted, SB_SHIFTER)) == sb_to_bits(y);
}

// The logarithm's absolute error is 2^-51 r^3 and 2^-79 of itself. Times y, that is the result's relative error: 2^-51
// y r^3, and under 2^-69.5.
SB_INLINE bool sb_pow_first(sb_estimate *out, double x, double y)
{
    sb_uint32 sign = 0;
    if (SB_UNLIKELY(!sb_is_positive_normal(x))) {
        x = sb_flip(x, 1);
        if (!sb_is_positive_normal(x) || !sb_is_small_integer(y, &sign))
            return false;
    }
    double cube;
    sb_dd logarithm = sb_log_pair(x, false, 0, &cube);
    logarithm = sb_fast_two_sum(logarithm.hi, logarithm.lo);
    sb_dd t = sb_two_product(y, logarithm.hi);
    if (!sb_within(t.hi, 0, 708))
        return false;
    sb_exp_parts parts = sb_exp_reduce(t.hi);
    parts.r.lo = sb_add(parts.r.lo, sb_fma(y, logarithm.lo, t.lo));
    sb_exp_estimate(out, parts);
    out->bound = sb_fma(sb_magnitude(sb_mul(y, cube)), sb_power_of_two(-51), 1.5 * SB_EXP_BOUND);
    out->adjustment += sign;
    return true;
}

// The exponent's absolute error is 88 times 2^-49, or 2^-42.5.
SB_INLINE bool sb_powf_first(double *out, float x, float y)
{
    sb_uint32 sign = 0;
    if (SB_UNLIKELY(!sb_is_positive_normalf(x))) {
        x = sb_from_bitsf(sb_to_bitsf(x) ^ 1U << 31);
        if (!sb_is_positive_normalf(x) || !sb_withinf(y, 1, 1e15F) || !sb_is_small_integer(sb_widen(y), &sign))
            return false;
    }
    double t = sb_mul(sb_widen(y), sb_logf_estimate(sb_widen(x), true));
    if (!sb_within(t, 0, 87.25))
        return false;
    *out = sb_adjust(sb_expf_estimate(t, 32 * SB_LOG2_E, false), sign);
    return true;
}

// `logarithm` is log x, and |y log x| is below 751. So the exponent's absolute error is below 2^-90.
SB_INLINE sb_scaled sb_power_second(sb_dd logarithm, double y)
{
    sb_dd t = sb_dd_product(logarithm, sb_dd_from(y));
    sb_exp_parts parts = sb_exp_reduce(t.hi);
    parts.r.lo = sb_add(parts.r.lo, t.lo);
    return sb_exp_refine(parts, false);
}

// A magnitude as odd * 2^exponent.
typedef struct sb_dyadic {
    sb_uint64 odd;
    int exponent;
} sb_dyadic;

SB_INLINE sb_dyadic sb_to_dyadic(double x)
{
    sb_unpacked parts = sb_unpack(x);
    int zeros = 63 - sb_leading_zeros(parts.significand & (0 - parts.significand));
    sb_dyadic result = {parts.significand >> zeros, parts.exponent - 52 + zeros};
    return result;
}

// No approximation can round a midpoint, so this rounds every x^y that is a power of two times an integer below 2^63.
// It returns SB_UNSETTLED for others. x is not 1, and |y log x| is below 2^11.
SB_RARE sb_uint64 sb_exact_power(double x, double y, bool single)
{
    sb_dyadic base = sb_to_dyadic(x);
    // Each halving in y takes a square root of x, which must be exact. That fails within 11 passes.
    SB_ROLLED
    for (int roots = -sb_to_dyadic(y).exponent; roots > 0; roots--) {
        sb_uint64 root = (sb_uint64)sb_sqrt((double)base.odd);
        if (root * root != base.odd || base.exponent & 1)
            return SB_UNSETTLED;
        base.odd = root;
        base.exponent /= 2;
        y = sb_add(y, y);
    }
    if (base.odd != 1 && (y < 0 || y > 40))
        return SB_UNSETTLED;
    sb_uint64 product = 1;
    SB_ROLLED
    for (int count = base.odd == 1 ? 0 : (int)y; count > 0; count--) {
        if (sb_mul((double)product, (double)base.odd) > sb_power_of_two(63))
            return SB_UNSETTLED;
        product *= base.odd;
    }
    int shift = sb_leading_zeros(product);
    return sb_nearest_result(product << shift, base.exponent * (int)y + 63 - shift, single);
}

SB_RARE sb_uint64 sb_power_careful(sb_uint64 x_bits, sb_uint64 y_bits, bool single)
{
    double x = sb_argument(x_bits, single), y = sb_argument(y_bits, single);
    sb_uint64 x_size = sb_magnitude_bits(x), y_size = sb_magnitude_bits(y), one = SB_POWER_BITS(0);
    if (y_size == 0 || sb_to_bits(x) == one)
        return sb_result(1, single);
    if (x_size > SB_INFINITY_BITS || y_size > SB_INFINITY_BITS)
        return sb_nan_result(single);
    int lowest = sb_to_dyadic(y).exponent; // 0 for an odd y, and more for an even or infinite one
    sb_uint64 sign = sb_sign_result(sb_is_negative(x) && lowest == 0, single);
    sb_uint64 extreme = sign | ((x_size > one) != sb_is_negative(y) ? sb_infinite_result(single) : 0);
    if (x_size == 0 || x_size == SB_INFINITY_BITS)
        return extreme;
    if (sb_is_negative(x) && lowest < 0)
        return sb_nan_result(single);
    // |log x| lies from 2^-53 to 2^10.
    if (x_size == one || y_size < SB_POWER_BITS(-65))
        return sign | sb_result(1, single);
    if (y_size >= SB_POWER_BITS(63))
        return extreme;
    x = sb_from_bits(x_size);
    sb_dd logarithm = sb_log_refine(x, 0);
    if (sb_magnitude(sb_mul(y, logarithm.hi)) > 750)
        return extreme;
    sb_wide value;
    sb_uint64 result = sb_settle(sb_power_second(logarithm, y), single);
    if (result == SB_UNSETTLED)
        result = sb_exact_power(x, y, single);
    if (result == SB_UNSETTLED)
        result = sb_wide_round(&value, sb_power_last(&value, x, y), single);
    return sign | result;
}

SB_STAGES_2(pow, sb_power_careful)

#endif
