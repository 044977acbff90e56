#include "arrays/ulps.h"

#include <immintrin.h>

enum { INTEGER_BITS = 128 }; // so that any real type is coarser

// The bits after the leading one.
static int fraction_bits(sb_dtype type)
{
    if (type.kind != 'f')
        return type.kind == 'V' ? 7 : type.kind == 'd' ? 2 * DBL_MANT_DIG - 1 : INTEGER_BITS;
    return type.size == 2 ? 10 : type.size == 4 ? FLT_MANT_DIG - 1 : DBL_MANT_DIG - 1;
}

sb_ruler sb_ruler_for(sb_dtype one, sb_dtype other, sb_tolerance tolerance)
{
    enum { HALF_MIN_EXP = -13 };
    sb_dtype type = fraction_bits(other) < fraction_bits(one) ? other : one;
    int bits = fraction_bits(type);
    if (bits == INTEGER_BITS)
        return (sb_ruler){type, true, 1, .tolerance = {0, tolerance.relative, tolerance.absolute}};
    if (type.kind == 'd')
        return (sb_ruler){type, .epsilon = ldexp(1, -bits), .large = ldexp(1, bits - DBL_MANT_DIG / 2), tolerance};
    int least = type.size == sizeof(double) ? DBL_MIN_EXP : bits == 10 ? HALF_MIN_EXP : FLT_MIN_EXP;
    // A double's threshold is above a float's rounding, which is a common thing to find in one.
    return (sb_ruler){type,
                      false,
                      ldexp(1, DBL_MIN_EXP - least),
                      ldexp(1, -bits),
                      DBL_MANT_DIG - 1 - bits,
                      ldexp(1, type.size == sizeof(double) ? 38 : bits / 2),
                      tolerance};
}

#define VECTOR __attribute__((target("avx2"))) static inline
#define EVERY _mm256_set1_pd
#define AND _mm256_and_pd
#define AND_NOT _mm256_andnot_pd
#define MOST _mm256_max_pd
#define IS_LESS(x, y) _mm256_cmp_pd(x, y, _CMP_LT_OQ)

typedef uint64_t words __attribute__((vector_size(32)));

// Each half of a word is exact as the fraction of a large power of two, so the sum rounds once.
VECTOR __m256d to_doubles(words w)
{
    __m256d high = (__m256d)(w >> 32 | (words)EVERY(0x1p84));
    __m256d low = (__m256d)_mm256_blend_epi32((__m256i)w, (__m256i)EVERY(0x1p52), 0xAA);
    return high - EVERY(0x1p84 + 0x1p52) + low;
}

VECTOR double greatest(__m256d v)
{
    __m256d halves = MOST(v, _mm256_permute2f128_pd(v, v, 1));
    return MOST(halves, _mm256_permute_pd(halves, 1))[0];
}

VECTOR uint64_t total(words v)
{
    return v[0] + v[1] + v[2] + v[3];
}

// Two loops, since each then keeps all that it needs in registers. A mask is -1, so subtracting it counts.
__attribute__((target("avx2"))) sb_sweep sb_sweep_block(const sb_ruler *ruler, const double *a, const double *b,
                                                        size_t count, double *ulps)
{
    const sb_ruler r = *ruler;
    const __m256d sign = EVERY(-0.0), zero = EVERY(0);
    const words round_up = (words)_mm256_set1_epi64x((int64_t)sb_low_bits((unsigned)r.shift));
    const __m256i shift = _mm256_set1_epi64x(r.shift);
    words all_known = ~(words)zero, differing = {0}, large = {0};
    for (size_t i = 0; i < count; i += SB_SWEEP_LANES) {
        __m256d x = _mm256_loadu_pd(a + i), y = _mm256_loadu_pd(b + i), units;
        __m256d size_x = AND_NOT(sign, x), size_y = AND_NOT(sign, y);
        __m256d differs = AND(_mm256_cmp_pd(x, y, _CMP_NEQ_OQ), IS_LESS(AND_NOT(sign, y - x), EVERY(INFINITY)));
        if (r.is_integer) {
            units = AND_NOT(sign, y - x);
        } else {
            words p = (words)(size_x * r.scale), q = (words)(size_y * r.scale);
            __m256d apart = _mm256_blendv_pd((__m256d)(p - q), (__m256d)(q - p), (__m256d)(p - q));
            words distance = (words)_mm256_blendv_pd(apart, (__m256d)(p + q), _mm256_xor_pd(x, y));
            units = MOST(to_doubles((words)_mm256_srlv_epi64((__m256i)(distance + round_up), shift)), EVERY(1));
        }
        units = AND(units, differs);
        _mm256_storeu_pd(ulps + i, units);
        all_known &= (words)differs | (words)((words)x == (words)y);
        differing -= (words)differs;
        large -= (words)IS_LESS(EVERY(r.large), units);
    }

    __m256d most[2][3] = {{zero, zero, zero}, {zero, zero, zero}}, worst = zero;
    words above = {0}, beyond = {0};
    for (size_t i = 0; i < count; i += SB_SWEEP_LANES) {
        __m256d x = _mm256_loadu_pd(a + i), y = _mm256_loadu_pd(b + i), units = _mm256_loadu_pd(ulps + i);
        __m256d magnitude = MOST(AND_NOT(sign, x), AND_NOT(sign, y)), change = AND(y - x, IS_LESS(zero, units));
        __m256d is_above = IS_LESS(zero, change), ratio = change / magnitude;
        __m256d fails = AND(IS_LESS(EVERY(r.tolerance.ulps), units),
                            IS_LESS(r.tolerance.absolute + r.tolerance.relative * magnitude, AND_NOT(sign, change)));
        // A NaN in the first place gives the second, so 0/0 does no harm.
        most[SB_ABOVE][0] = MOST(AND(is_above, units), most[SB_ABOVE][0]);
        most[SB_BELOW][0] = MOST(AND_NOT(is_above, units), most[SB_BELOW][0]);
        most[SB_ABOVE][1] = MOST(change, most[SB_ABOVE][1]);
        most[SB_BELOW][1] = _mm256_min_pd(change, most[SB_BELOW][1]);
        most[SB_ABOVE][2] = MOST(ratio, most[SB_ABOVE][2]);
        most[SB_BELOW][2] = _mm256_min_pd(ratio, most[SB_BELOW][2]);
        worst = MOST(AND(fails, units), worst);
        above -= (words)is_above;
        beyond -= (words)fails;
    }
    sb_sweep sweep = {.large = total(large), total(beyond), greatest(worst), total(~all_known) != 0};
    for (int side = 0; side < 2; side++)
        sweep.signs[side] =
            (sb_extremes){side == SB_ABOVE ? total(above) : total(differing) - total(above), greatest(most[side][0]),
                          greatest(AND_NOT(sign, most[side][1])), greatest(AND_NOT(sign, most[side][2]))};
    return sweep;
}
