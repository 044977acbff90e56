// The three stages of every function, after Ziv (1991). Each gives a value with a bound on its error, and its result
// stands if both ends of that range round alike.
//
//   sb_exp_first, sb_expf_first   inlined; returns false for an argument that it does not serve
//   sb_exponential_second         in double-double, for the whole family and both formats
//   sb_exponential_last           see last_resort.h
//
// sb_exponential_careful holds the special cases, and tries the last two. Errors are relative unless called absolute.
#ifndef SAMEBITS_MATH_STAGES_H
#define SAMEBITS_MATH_STAGES_H

#include "last_resort.h"
#include "tables/common.h"

SB_INLINE sb_uint32 sb_upper_word(double x)
{
    return (sb_uint32)(sb_to_bits(x) >> 32);
}

// Whether low <= |x| < high, by the upper words alone: a GPU compares integers faster than doubles.
SB_INLINE bool sb_within(double x, double low, double high)
{
    return 2 * sb_upper_word(x) - 2 * sb_upper_word(low) < 2 * (sb_upper_word(high) - sb_upper_word(low));
}

SB_INLINE bool sb_withinf(float x, float low, float high)
{
    return 2 * sb_to_bitsf(x) - 2 * sb_to_bitsf(low) < 2 * (sb_to_bitsf(high) - sb_to_bitsf(low));
}

// Adds to the upper word, and so to the exponent or the sign.
SB_INLINE double sb_adjust(double x, sb_uint32 upper)
{
#ifdef __CUDA_ARCH__
    return __hiloint2double((int)(sb_upper_word(x) + upper), __double2loint(x));
#else
    return sb_from_bits(sb_to_bits(x) + ((sb_uint64)upper << 32));
#endif
}

SB_INLINE sb_dd sb_row(const double *rows, sb_uint32 index)
{
    const double *row = rows + 2 * (sb_uint64)index;
    return sb_dd_make(row[0], row[1]);
}

SB_INLINE double sb_polynomial(const double *terms, int count, double x)
{
    double sum = terms[count - 1];
    SB_UNROLLED
    for (int i = count - 2; i >= 0; i--)
        sum = sb_fma(sum, x, terms[i]);
    return sum;
}

// a * b + c, to 2^-105, where the rounded result less c is exact: as when they are within a factor of two.
SB_INLINE sb_dd sb_fast_fma(double a, double b, double c)
{
    double sum = sb_fma(a, b, c);
    return sb_dd_make(sum, sb_fma(a, b, sb_sub(c, sum)));
}

// 1 / x, to 2^-18 and to 2^-52, for a size from 2^-1000 to 2^1000. These are the only steps whose bits depend on the
// processor, and the error bounds cover both.
SB_INLINE double sb_rough_reciprocal(double x)
{
#ifdef __CUDA_ARCH__
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
#else
    return sb_div(1, x);
#endif
}

SB_INLINE double sb_reciprocal(double x)
{
    double rough = sb_rough_reciprocal(x);
#ifdef __CUDA_ARCH__
    double miss = sb_fma(-x, rough, 1);
    rough = sb_fma(sb_fma(miss, miss, miss), rough, rough);
#endif
    return rough;
}

// To 2^-51.
SB_INLINE double sb_quotient(double a, double b)
{
#ifdef __CUDA_ARCH__
    return sb_mul(a, sb_reciprocal(b));
#else
    return sb_div(a, b);
#endif
}

// To 2^-100, and 2^-50 of a.lo / b. b.lo is below 2^-52 of b.hi.
SB_INLINE sb_dd sb_fast_divide(sb_dd a, sb_dd b)
{
    double inverse = sb_reciprocal(b.hi), first = sb_mul(a.hi, inverse);
    return sb_dd_make(first, sb_mul(sb_fma(-first, b.lo, sb_add(sb_fma(-first, b.hi, a.hi), a.lo)), inverse));
}

// A double's first stage: hi + lo, with an absolute error below |size| * bound, and then to be given to sb_adjust. The
// bound has room for one more rounding of lo.
typedef struct sb_estimate {
    sb_dd value;
    double size, bound;
    sb_uint32 adjustment;
} sb_estimate;

SB_INLINE bool sb_estimated(sb_estimate *out, sb_dd value, double size, double bound, sb_uint32 adjustment)
{
    sb_estimate estimate = {value, size, bound, adjustment};
    *out = estimate;
    return true;
}

SB_INLINE bool sb_rounds(const sb_estimate *estimate, double *result)
{
    double one_end = sb_add(estimate->value.hi, sb_fma(estimate->size, estimate->bound, estimate->value.lo));
    double other_end = sb_add(estimate->value.hi, sb_fma(-estimate->size, estimate->bound, estimate->value.lo));
    *result = sb_adjust(one_end, estimate->adjustment);
    return one_end == other_end;
}

// A float's first stage is one double, which is 0 or in the range of normal floats, with an error below 2^-39. That is
// at most 2^14 units of its last place, and a midpoint of floats has 2^28 in its low 29 bits.
enum { SB_FLOAT_ACCURACY = 39 };

SB_INLINE bool sb_roundsf(double estimate)
{
    const sb_uint32 margin = 1U << (53 - SB_FLOAT_ACCURACY);
    return (((sb_uint32)sb_to_bits(estimate) + margin - (1U << 28)) & ((1U << 29) - 2 * margin)) != 0;
}

// The second stage: value * 2^scale, with an error below 2^-88.
enum { SB_SECOND_ACCURACY = 88 };
typedef struct sb_scaled {
    sb_dd value;
    int scale;
} sb_scaled;

SB_INLINE sb_scaled sb_scaled_make(sb_dd value, int scale)
{
    sb_scaled result = {value, scale};
    return result;
}

// a * b + c, with an absolute error below 2^-103 (|a b| + |c|).
SB_INLINE sb_dd sb_dd_fma(sb_dd a, sb_dd b, sb_dd c)
{
    sb_dd product = sb_two_product(a.hi, b.hi), sum = sb_two_sum(product.hi, c.hi);
    double rest = sb_fma(a.lo, b.hi, sb_fma(a.hi, b.lo, sb_add(product.lo, c.lo)));
    return sb_fast_two_sum(sum.hi, sb_add(sum.lo, rest));
}

SB_INLINE sb_dd sb_dd_product(sb_dd a, sb_dd b)
{
    return sb_dd_fma(a, b, sb_dd_from(0));
}

SB_INLINE sb_dd sb_dd_flip(sb_dd a, sb_uint32 odd)
{
    return sb_dd_make(sb_flip(a.hi, odd), sb_flip(a.lo, odd));
}

// The sum of rows[stride * n] * z^n for n below `count`. Only the first `fine` terms need more than doubles.
SB_INLINE sb_dd sb_dd_series(const double *rows, int stride, int fine, int count, sb_dd z)
{
    sb_dd sum = sb_dd_from(0);
    SB_ROLLED
    for (int n = count - 1; n >= fine; n--)
        sum.hi = sb_fma(sum.hi, z.hi, sb_row(rows, stride * n).hi);
    SB_ROLLED
    for (int n = fine - 1; n >= 0; n--)
        sum = sb_dd_fma(sum, z, sb_row(rows, stride * n));
    return sum;
}

// Rounds (hi + lo) * 2^scale once. The nearest double's significand is nudged toward what it left out, which decides
// the ties of a narrower format: a float, or a subnormal number.
SB_INLINE sb_uint64 sb_round_pair(double hi, double lo, int scale, bool single)
{
    sb_dd sum = sb_fast_two_sum(hi, lo);
    sb_uint64 significand = sb_to_bits(sum.hi) << 11 | SB_SIGN_BIT;
    int exponent = (int)(sb_magnitude_bits(sum.hi) >> 52) - 1023 + scale;
    if (sum.lo != 0)
        significand += sb_is_negative(sum.lo) == sb_is_negative(sum.hi) ? 1 : -1;
    if (!(significand >> 63)) {
        significand = ~0ULL;
        exponent--;
    }
    return sb_nearest_result(significand, exponent, single) | sb_sign_result(sb_is_negative(sum.hi), single);
}

// The result's bits, or SB_UNSETTLED.
#define SB_UNSETTLED (~0ULL)
SB_RARE sb_uint64 sb_settle(sb_scaled second, bool single)
{
    double hi = second.value.hi, lo = second.value.lo, error = sb_mul(hi, sb_power_of_two(-SB_SECOND_ACCURACY));
    sb_uint64 result = sb_round_pair(hi, sb_add(lo, error), second.scale, single);
    return result == sb_round_pair(hi, sb_sub(lo, error), second.scale, single) ? result : SB_UNSETTLED;
}

// SB_STAGES and SB_STAGES_2 define sb_NAME_inline and sb_NAMEf_inline, of one argument and of two.
#define SB_STAGES_DOUBLE(first, careful)                                                                               \
    sb_estimate estimate;                                                                                              \
    double result;                                                                                                     \
    if (SB_UNLIKELY(!first) || SB_UNLIKELY(!sb_rounds(&estimate, &result)))                                            \
        return sb_from_bits(careful);                                                                                  \
    return result
#define SB_STAGES_FLOAT(first, careful)                                                                                \
    double estimate;                                                                                                   \
    if (SB_UNLIKELY(!first) || SB_UNLIKELY(!sb_roundsf(estimate)))                                                     \
        return sb_from_bitsf((sb_uint32)careful);                                                                      \
    return sb_narrow(estimate)
#define SB_STAGES(name, careful, member)                                                                               \
    SB_INLINE double sb_##name##_inline(double x)                                                                      \
    {                                                                                                                  \
        SB_STAGES_DOUBLE(sb_##name##_first(&estimate, x), careful(sb_to_bits(x), false, member));                      \
    }                                                                                                                  \
    SB_INLINE float sb_##name##f_inline(float x)                                                                       \
    {                                                                                                                  \
        SB_STAGES_FLOAT(sb_##name##f_first(&estimate, x), careful(sb_to_bitsf(x), true, member));                      \
    }
#define SB_STAGES_2(name, careful)                                                                                     \
    SB_INLINE double sb_##name##_inline(double a, double b)                                                            \
    {                                                                                                                  \
        SB_STAGES_DOUBLE(sb_##name##_first(&estimate, a, b), careful(sb_to_bits(a), sb_to_bits(b), false));            \
    }                                                                                                                  \
    SB_INLINE float sb_##name##f_inline(float a, float b)                                                              \
    {                                                                                                                  \
        SB_STAGES_FLOAT(sb_##name##f_first(&estimate, a, b), careful(sb_to_bitsf(a), sb_to_bitsf(b), true));           \
    }

#endif
