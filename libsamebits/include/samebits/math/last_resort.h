// The last resort: each function by its plain series, in wide numbers. It shares no table with the faster stages but
// the digits of 1 / (2 pi).
//
// sb_*_last leave `value` and return a scale, such that value * 2^scale has a relative error below 2^-240. The series
// are good to 2^12 units, and the callers keep away the tiny arguments, so no value is below 2^-63.
#ifndef SAMEBITS_MATH_LAST_RESORT_H
#define SAMEBITS_MATH_LAST_RESORT_H

#include "turns.h"
#include "wide.h"

SB_RARE void sb_wide_multiply_constant(sb_wide *product, const sb_uint32 *words)
{
    sb_wide factor;
    sb_wide_load(&factor, words);
    sb_wide_multiply(product, &factor);
}

// Adds `count` times a constant.
SB_RARE void sb_wide_add_multiple(sb_wide *sum, int count, const sb_uint32 *words)
{
    sb_wide term;
    sb_wide_set(&term, count, 0);
    sb_wide_multiply_constant(&term, words);
    sb_wide_add(sum, 1, &term);
}

// The sum of z^k / (first + k * step)!, where `first` is 0 or 1, `step` is 1 or 2, and |z| is below 1. Terms are cut
// toward zero, so a series ends when one vanishes: within 70 terms, and much sooner for the tiny arguments whose few
// bits make them hard.
SB_RARE void sb_factorial_series(sb_wide *sum, const sb_wide *z, int first, int step)
{
    sb_wide term;
    sb_wide_set(sum, 0, 0);
    sb_wide_set(&term, 1, 0);
    SB_ROLLED
    for (int n = first + step; n < 72 && !sb_wide_is_zero(&term); n += step) {
        sb_wide_add(sum, 1, &term);
        sb_wide_multiply(&term, z);
        sb_wide_divide_small(&term, step == 1 ? n : n * (n - 1));
    }
}

// Replaces z, which is below 0.42 in size, by atan z or atanh z. That takes at most 128 terms.
SB_RARE void sb_odd_series(sb_wide *z, bool hyperbolic)
{
    sb_wide square, power, term;
    sb_wide_load(&power, z->words);
    sb_wide_load(&square, z->words);
    sb_wide_multiply(&square, z);
    sb_wide_negate_if(&square, !hyperbolic);
    SB_ROLLED
    for (int n = 3; n < 256 && !sb_wide_is_zero(&power); n += 2) {
        sb_wide_multiply(&power, &square);
        sb_wide_load(&term, power.words);
        sb_wide_divide_small(&term, n);
        sb_wide_add(z, 1, &term);
    }
}

// Replaces t by (t - 1) / (t + 1).
SB_RARE void sb_wide_fold(sb_wide *t)
{
    sb_wide divisor;
    sb_wide_load(&divisor, t->words);
    sb_wide_add_integer(&divisor, 1);
    sb_wide_add_integer(t, -1);
    sb_wide_divide(t, &divisor);
}

// Replaces t by e^t / 2^scale, and returns the scale.
SB_RARE int sb_wide_exp(sb_wide *t)
{
    int scale = (int)sb_nearest_integer(sb_mul(sb_wide_estimate(t), 1.4426950408889634));
    sb_wide rest;
    sb_wide_load(&rest, t->words);
    sb_wide_add_multiple(&rest, -scale, sb_wide_ln2());
    sb_factorial_series(t, &rest, 0, 1);
    return scale;
}

SB_RARE int sb_exponential_last(sb_wide *value, double x, int member)
{
    sb_wide_set(value, member == SB_TANH ? -sb_magnitude(x) : x, member == SB_TANH);
    if (member == SB_EXP2) // A whole x leaves no rest, so the tie at half the least subnormal number is seen as one.
        sb_wide_multiply_constant(value, sb_wide_ln2());
    int scale = sb_wide_exp(value);
    if (member == SB_EXP || member == SB_EXP2)
        return scale;
    if (scale < 0) {
        sb_wide_scale(value, 1, scale);
        scale = 0;
    }
    if (member == SB_TANH) {
        sb_wide_fold(value);
        sb_wide_negate_if(value, !sb_is_negative(x));
    } else {
        sb_wide one;
        sb_wide_set(&one, 1, -scale);
        sb_wide_add(value, -1, &one);
    }
    return scale;
}

SB_RARE int sb_logarithm_last(sb_wide *value, double x, int member)
{
    // log(m * 2^exponent) = 2 atanh((m - 1) / (m + 1)) + exponent * log 2, for m from 0.75 to 1.5.
    sb_unpacked parts = sb_unpack(member == SB_LOG1P ? sb_add(x, 1) : x);
    int exponent = parts.exponent + (int)(parts.significand >> 51 & 1);
    sb_wide one;
    sb_wide_set(&one, member == SB_LOG1P, -exponent);
    sb_wide_set(value, x, -exponent);
    sb_wide_add(value, 1, &one);
    sb_wide_fold(value);
    sb_odd_series(value, true);
    sb_wide_add(value, 1, value);
    sb_wide_add_multiple(value, exponent, sb_wide_ln2());
    if (member == SB_LOG2 || member == SB_LOG10)
        sb_wide_multiply_constant(value, member == SB_LOG2 ? sb_wide_log2_e() : sb_wide_log10_e());
    return 0;
}

// x is positive, |y| is below 2^64, and |y log x| below 2^11. So y magnifies the error of log x to at most 2^-248.
SB_RARE int sb_power_last(sb_wide *value, double x, double y)
{
    sb_logarithm_last(value, x, SB_LOG);
    sb_wide_scale(value, y, -40);
    sb_wide_scale(value, 1, 20);
    sb_wide_scale(value, 1, 20);
    return sb_wide_exp(value);
}

// sin(angle + quarters * pi / 2), for an angle of at most pi / 4.
SB_RARE void sb_wide_sine(sb_wide *value, const sb_wide *angle, int quarters)
{
    sb_wide square;
    sb_wide_load(&square, angle->words);
    sb_wide_multiply(&square, angle);
    sb_wide_negate_if(&square, true);
    sb_factorial_series(value, &square, !(quarters & 1), 2);
    if (!(quarters & 1))
        sb_wide_multiply(value, angle);
    sb_wide_negate_if(value, quarters & 2);
}

SB_RARE int sb_trigonometric_last(sb_wide *value, double x, int member)
{
    sb_wide angle, cosine;
    sb_turns(angle.words, SB_WIDE_WORDS - 1, x);
    angle.words[SB_WIDE_WORDS - 1] = 0;
    int quarters = (int)((angle.words[SB_WIDE_WORDS - 2] >> 29) + 1) >> 1, scale = 0;
    sb_wide_scale(&angle, 8, 0);
    sb_wide_add_integer(&angle, -2 * quarters);
    sb_wide_multiply_constant(&angle, sb_wide_quarter_pi());
    sb_wide_sine(value, &angle, quarters + (member == SB_COS));
    if (member == SB_TAN) {
        // No double is within 2^-62 of a multiple of pi / 2, so two steps bring the cosine to 1 / 4 or more.
        sb_wide_sine(&cosine, &angle, quarters + 1);
        scale = -1 - sb_unpack(sb_wide_estimate(&cosine)).exponent;
        sb_wide_scale(&cosine, 1, scale / 2);
        sb_wide_scale(&cosine, 1, scale - scale / 2 - 1);
        sb_wide_divide(value, &cosine);
        scale--;
    }
    sb_wide_negate_if(value, member != SB_COS && sb_is_negative(x));
    return scale;
}

// The exponents of y and x differ by at most 60.
SB_RARE int sb_arctangent_last(sb_wide *value, double y, double x)
{
    bool steep = sb_magnitude_bits(y) > sb_magnitude_bits(x);
    double small = steep ? x : y, large = steep ? y : x;
    int scale = -sb_unpack(large).exponent;
    sb_wide divisor;
    sb_wide_set(value, sb_magnitude(small), scale);
    sb_wide_set(&divisor, sb_magnitude(large), scale);
    sb_wide_divide(value, &divisor);
    // atan t = pi / 4 + atan((t - 1) / (t + 1))
    bool folded = sb_wide_estimate(value) > 0.4142, mirrored = steep != sb_is_negative(x);
    if (folded)
        sb_wide_fold(value);
    sb_odd_series(value, false);
    sb_wide_negate_if(value, mirrored);
    sb_wide_add_multiple(value, (steep ? 2 : 4 * mirrored) + (mirrored ? -folded : folded), sb_wide_quarter_pi());
    sb_wide_negate_if(value, sb_is_negative(y));
    return 0;
}

#endif
