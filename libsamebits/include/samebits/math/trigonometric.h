// sin, cos and tan, from x = k * pi / 256 + r, where |r| is at most 2^-7.3, and a table of a quarter of the circle.
#ifndef SAMEBITS_MATH_TRIGONOMETRIC_H
#define SAMEBITS_MATH_TRIGONOMETRIC_H

#include "stages.h"
#include "tables/trigonometric.h"

// An angle folded into the first quadrant, as a + r. The original's sine and cosine have the signs that the lowest bits
// of the last two give.
typedef struct sb_angle {
    sb_dd sine, cosine, r;
    sb_uint32 sine_sign, cosine_sign;
} sb_angle;

SB_INLINE sb_angle sb_fold_angle(sb_uint32 steps, sb_dd r)
{
    sb_uint32 back = steps >> 7 & 1, index = ((steps & 127) ^ (0 - back)) + 129 * back;
    sb_angle angle = {sb_row(sb_sine_rows(), index), sb_row(sb_sine_rows(), 128 - index), sb_dd_flip(r, back),
                      steps >> 8, (steps >> 8) + back};
    return angle;
}

// x + quarters * pi / 2, for |x| below 2^32. The first step is exact, and r has an absolute error below 2^-104 |x|.
SB_INLINE sb_angle sb_reduce_angle(double x, int quarters)
{
    double shifted = sb_fma(x, 256 * SB_INVERSE_PI, SB_SHIFTER + 128 * quarters);
    double k = sb_sub(shifted, SB_SHIFTER + 128 * quarters);
    sb_dd r = sb_fast_fma(k, -SB_PI_REST / 256, sb_fma(k, -SB_PI / 256, x));
    return sb_fold_angle((sb_uint32)sb_to_bits(shifted), r);
}

// s cos r + c sin r. The result is at least half of s, and the terms after s + c r are rounded, or lose a product of
// two low parts, some eight times. So the error is below 2^-49.7 r^2 + 2^-101.
SB_INLINE sb_dd sb_rotate(sb_dd s, sb_dd c, sb_dd r)
{
    double square = sb_mul(r.hi, r.hi);
    double even = sb_fma(sb_fma(square, -1.0 / 720, 1.0 / 24), square, -0.5);
    double odd = sb_mul(sb_fma(sb_fma(square, -1.0 / 5040, 1.0 / 120), square, -1.0 / 6), r.hi);
    sb_dd value = sb_fast_fma(c.hi, r.hi, s.hi);
    double small = sb_add(sb_fma(c.hi, r.lo, sb_fma(c.lo, r.hi, s.lo)), value.lo);
    return sb_dd_make(value.hi, sb_fma(square, sb_fma(s.hi, even, sb_mul(c.hi, odd)), small));
}

// The absolute error of a rotation, with `drift` times that of the reduction, in units of 2^-49.5.
#define SB_ROTATION_BOUND (0.71 * sb_power_of_two(-49))
SB_INLINE double sb_rotation_error(double value, double r, double drift)
{
    return sb_fma(sb_fma(r, r, sb_power_of_two(-48)), sb_magnitude(value),
                  sb_mul(sb_magnitude(drift), sb_power_of_two(-54)));
}

// The angle's absolute error is 2^-104 `drift`.
SB_INLINE bool sb_sine_estimate(sb_estimate *out, const sb_angle *angle, double drift)
{
    sb_dd value = sb_rotate(angle->sine, angle->cosine, angle->r);
    double size = sb_rotation_error(value.hi, angle->r.hi, drift);
    return sb_estimated(out, value, size, SB_ROTATION_BOUND, angle->sine_sign << 31);
}

// Only one of the two rotations can cancel, so their errors and the division's are under twice the bound of one. The
// angle's error grows by the slope, 1 + tan^2.
SB_INLINE bool sb_tangent_estimate(sb_estimate *out, const sb_angle *angle, double drift)
{
    sb_dd sine = sb_rotate(angle->sine, angle->cosine, angle->r);
    sb_dd cosine = sb_rotate(angle->cosine, sb_dd_make(-angle->sine.hi, -angle->sine.lo), angle->r);
    sb_dd value = sb_fast_divide(sine, sb_fast_two_sum(cosine.hi, cosine.lo));
    double size = sb_rotation_error(value.hi, angle->r.hi, sb_fma(sb_mul(value.hi, value.hi), drift, drift));
    return sb_estimated(out, value, size, 2 * SB_ROTATION_BOUND, (angle->sine_sign ^ angle->cosine_sign) << 31);
}

#define SB_LARGE_ANGLE 4294967296.0

SB_INLINE bool sb_sin_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 1e-60, SB_LARGE_ANGLE))
        return false;
    sb_angle angle = sb_reduce_angle(x, 0);
    return sb_sine_estimate(out, &angle, x);
}

SB_INLINE bool sb_cos_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 0, SB_LARGE_ANGLE))
        return false;
    sb_angle angle = sb_reduce_angle(x, 1);
    return sb_sine_estimate(out, &angle, x);
}

SB_INLINE bool sb_tan_first(sb_estimate *out, double x)
{
    if (!sb_within(x, 1e-60, SB_LARGE_ANGLE))
        return false;
    sb_angle angle = sb_reduce_angle(x, 0);
    return sb_tangent_estimate(out, &angle, x);
}

// x - k * pi, to 2^-44: no float is within 2^-30 of a multiple of pi / 2 other than 0, and |x| is below 2^32.
SB_INLINE double sb_less_half_turns(double x, double k)
{
    return sb_fma(k, -SB_PI_REST, sb_fma(k, -SB_PI, x));
}

// Floats need no table: one polynomial spans a half turn, and costs 2^-41.4.
SB_INLINE double sb_sinf_estimate(double r, sb_uint32 odd)
{
    double square = sb_mul(r, r), signed_r = sb_flip(r, odd);
    return sb_fma(sb_mul(signed_r, square), sb_polynomial(sb_sinf_terms(), 6, square), signed_r);
}

SB_INLINE bool sb_sinf_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-37F, (float)SB_LARGE_ANGLE))
        return false;
    double wide = sb_widen(x), shifted = sb_fma(wide, SB_INVERSE_PI, SB_SHIFTER);
    *out = sb_sinf_estimate(sb_less_half_turns(wide, sb_sub(shifted, SB_SHIFTER)), (sb_uint32)sb_to_bits(shifted));
    return true;
}

SB_INLINE bool sb_cosf_first(double *out, float x)
{
    if (!sb_withinf(x, 0, (float)SB_LARGE_ANGLE))
        return false;
    double wide = sb_widen(x), shifted = sb_add(sb_fma(wide, SB_INVERSE_PI, 0.5), SB_SHIFTER);
    double k = sb_sub(sb_sub(shifted, SB_SHIFTER), 0.5);
    *out = sb_sinf_estimate(sb_less_half_turns(wide, k), (sb_uint32)sb_to_bits(shifted));
    return true;
}

// Lambert's continued fraction, cut after seven terms, costs 2^-42 up to pi / 4.
SB_INLINE bool sb_tanf_first(double *out, float x)
{
    if (!sb_withinf(x, 1e-37F, (float)SB_LARGE_ANGLE))
        return false;
    double wide = sb_widen(x), shifted = sb_fma(wide, SB_INVERSE_PI, SB_SHIFTER / 2);
    double r = sb_less_half_turns(wide, sb_sub(shifted, SB_SHIFTER / 2)), square = sb_mul(r, r);
    sb_uint64 above = sb_to_bits(sb_mul(r, sb_fma(sb_fma(sb_sub(378, square), square, -17325), square, 135135)));
    sb_uint64 below = sb_to_bits(sb_fma(sb_fma(sb_fma(square, -28, 3150), square, -62370), square, 135135));
    // An odd quadrant gives -1 / tan r. A branch here would be mispredicted half the time.
    sb_uint64 odd = sb_to_bits(shifted) & 1, swap = (above ^ below) & (0 - odd);
    *out = sb_quotient(sb_from_bits(above ^ swap ^ odd << 63), sb_from_bits(below ^ swap));
    return true;
}

// For an angle of any size, r is good to 2^-102: of 192 bits of a turn, at most 64 cancel.
SB_INLINE sb_angle sb_reduce_any_angle(double x, int member)
{
    enum { COUNT = 6 };
    sb_uint32 words[COUNT];
    sb_turns(words, COUNT, x);
    sb_uint32 steps = (words[COUNT - 1] + (1U << 22)) >> 23;
    sb_dd turns = sb_dd_from((int)(words[COUNT - 1] - (steps << 23)));
    SB_UNROLLED
    for (int i = 1; i < COUNT; i++) {
        sb_dd sum = sb_fast_two_sum(turns.hi, sb_mul(words[COUNT - 1 - i], sb_power_of_two(-32 * i)));
        turns = sb_dd_make(sum.hi, sb_add(turns.lo, sum.lo));
    }
    sb_dd r = sb_dd_product(turns, sb_dd_make(SB_PI / (1U << 31), SB_PI_REST / (1U << 31)));
    sb_angle angle = sb_fold_angle(steps + (member == SB_COS ? 128 : 0), r);
    angle.sine_sign ^= member != SB_COS && sb_is_negative(x);
    return angle;
}

// The first stage, for an angle that it could not reduce.
SB_INLINE void sb_large_angle_estimate(sb_estimate *out, const sb_angle *angle, int member)
{
    if (member == SB_TAN)
        sb_tangent_estimate(out, angle, 0);
    else
        sb_sine_estimate(out, angle, 0);
}

// The series are good to 2^-102.
SB_INLINE sb_scaled sb_trigonometric_second(const sb_angle *angle, int member)
{
    sb_dd z = sb_dd_product(angle->r, sb_dd_flip(angle->r, 1));
    sb_dd cosine = sb_dd_series(sb_inverse_factorials(), 2, 3, 6, z);
    sb_dd sine = sb_dd_product(angle->r, sb_dd_series(sb_inverse_factorials() + 2, 2, 3, 6, z));
    sb_dd value = sb_dd_flip(sb_dd_fma(angle->sine, cosine, sb_dd_product(angle->cosine, sine)), angle->sine_sign);
    if (member != SB_TAN)
        return sb_scaled_make(value, 0);
    sb_dd divisor = sb_dd_fma(angle->cosine, cosine, sb_dd_product(sb_dd_flip(angle->sine, 1), sine));
    return sb_scaled_make(sb_fast_divide(value, sb_dd_flip(divisor, angle->cosine_sign)), 0);
}

SB_RARE sb_uint64 sb_trigonometric_careful(sb_uint64 bits, bool single, int member)
{
    double x = sb_argument(bits, single);
    if (!sb_is_finite(x))
        return sb_nan_result(single);
    if (sb_magnitude_bits(x) < SB_POWER_BITS(-27))
        return member == SB_COS ? sb_result(1, single) : bits;
    sb_angle angle = sb_reduce_any_angle(x, member);
    if (!sb_within(x, 0, SB_LARGE_ANGLE)) {
        sb_estimate estimate;
        double nearest;
        sb_large_angle_estimate(&estimate, &angle, member);
        if (sb_rounds(&estimate, &nearest) && (!single || sb_roundsf(nearest)))
            return sb_result(nearest, single);
    }
    sb_uint64 result = sb_settle(sb_trigonometric_second(&angle, member), single);
    if (result != SB_UNSETTLED)
        return result;
    sb_wide value;
    return sb_wide_round(&value, sb_trigonometric_last(&value, x, member), single);
}

SB_STAGES(sin, sb_trigonometric_careful, SB_SIN)
SB_STAGES(cos, sb_trigonometric_careful, SB_COS)
SB_STAGES(tan, sb_trigonometric_careful, SB_TAN)

#endif
