// The numbers of the last resort: fixed point, with 32 bits before the point and 320 after it. A "unit" is 2^-320. The
// loops stay rolled and the numbers stay in memory, since a kernel's register count is set by its worst path.
#ifndef SAMEBITS_MATH_WIDE_H
#define SAMEBITS_MATH_WIDE_H

#include "support.h"

enum { SB_WIDE_WORDS = 11, SB_WIDE_POINT = 32 * (SB_WIDE_WORDS - 1) };

// In two's complement, with the lowest word first.
typedef struct sb_wide {
    sb_uint32 words[SB_WIDE_WORDS];
} sb_wide;

#define SB_EACH_WORD(i) SB_ROLLED for (int i = 0; i < SB_WIDE_WORDS; i++)

SB_INLINE bool sb_wide_is_negative(const sb_wide *a)
{
    return a->words[SB_WIDE_WORDS - 1] >> 31;
}

SB_INLINE bool sb_wide_is_zero(const sb_wide *a)
{
    sb_uint32 any = 0;
    SB_EACH_WORD (i)
        any |= a->words[i];
    return !any;
}

SB_INLINE void sb_wide_load(sb_wide *result, const sb_uint32 *words)
{
    SB_EACH_WORD (i)
        result->words[i] = words[i];
}

SB_INLINE void sb_wide_negate_if(sb_wide *a, bool condition)
{
    if (!condition)
        return;
    sb_uint64 carry = 1;
    SB_EACH_WORD (i) {
        carry += (sb_uint32)~a->words[i];
        a->words[i] = (sb_uint32)carry;
        carry >>= 32;
    }
}

// x * 2^scale, to 1 unit.
SB_RARE void sb_wide_set(sb_wide *result, double x, int scale)
{
    sb_unpacked parts = {0, 0};
    if (sb_magnitude_bits(x))
        parts = sb_unpack(x);
    SB_EACH_WORD (i) {
        int shift = 32 * i - (parts.exponent - 52 + scale + SB_WIDE_POINT);
        sb_uint64 word = shift <= -32 || shift >= 64 ? 0
                         : shift < 0                 ? parts.significand << -shift
                                                     : parts.significand >> shift;
        result->words[i] = (sb_uint32)word;
    }
    sb_wide_negate_if(result, sb_is_negative(x));
}

// Adds `term`, or subtracts it if `sign` is negative.
SB_RARE void sb_wide_add(sb_wide *sum, int sign, const sb_wide *term)
{
    sb_uint32 flip = sign < 0 ? ~0U : 0;
    sb_uint64 carry = sign < 0;
    SB_EACH_WORD (i) {
        carry += (sb_uint64)sum->words[i] + (term->words[i] ^ flip);
        sum->words[i] = (sb_uint32)carry;
        carry >>= 32;
    }
}

SB_INLINE void sb_wide_add_integer(sb_wide *sum, int term)
{
    sum->words[SB_WIDE_WORDS - 1] += (sb_uint32)term;
}

// To 1 unit. `factor` may be `product`.
SB_RARE void sb_wide_multiply(sb_wide *product, const sb_wide *factor)
{
    // Each pass adds one word's multiple of the factor, and drops a word from the sum, but for the last.
    sb_wide size, sum;
    bool negative = sb_wide_is_negative(product) != sb_wide_is_negative(factor);
    sb_wide_load(&size, factor->words);
    sb_wide_negate_if(&size, sb_wide_is_negative(&size));
    sb_wide_negate_if(product, sb_wide_is_negative(product));
    sb_wide_set(&sum, 0, 0);
    SB_EACH_WORD (i) {
        int dropped = i < SB_WIDE_WORDS - 1;
        sb_uint64 carry = 0;
        SB_EACH_WORD (j) {
            carry += (sb_uint64)product->words[i] * size.words[j] + sum.words[j];
            if (j >= dropped)
                sum.words[j - dropped] = (sb_uint32)carry;
            carry >>= 32;
        }
        if (dropped)
            sum.words[SB_WIDE_WORDS - 1] = (sb_uint32)carry;
    }
    sb_wide_load(product, sum.words);
    sb_wide_negate_if(product, negative);
}

// Multiplies by x * 2^scale.
SB_RARE void sb_wide_scale(sb_wide *product, double x, int scale)
{
    sb_wide factor;
    sb_wide_set(&factor, x, scale);
    sb_wide_multiply(product, &factor);
}

// To 1 unit. The divisor is below 2^16, so that half words need no division of 64 bits, which a GPU lacks.
SB_RARE void sb_wide_divide_small(sb_wide *a, sb_uint32 divisor)
{
    bool negative = sb_wide_is_negative(a);
    sb_wide_negate_if(a, negative);
    sb_uint32 rest = 0;
    SB_EACH_WORD (i) {
        sb_uint32 *word = &a->words[SB_WIDE_WORDS - 1 - i];
        sb_uint32 high = rest << 16 | *word >> 16, low = high % divisor << 16 | (*word & 0xffff);
        *word = high / divisor << 16 | low / divisor;
        rest = low % divisor;
    }
    sb_wide_negate_if(a, negative);
}

// The nearest float or double to a * 2^scale.
SB_RARE sb_uint64 sb_wide_round(const sb_wide *a, int scale, bool single)
{
    sb_wide size;
    sb_wide_load(&size, a->words);
    sb_wide_negate_if(&size, sb_wide_is_negative(a));
    sb_uint64 significand = 0;
    int exponent = 32 + 63;
    SB_EACH_WORD (i) {
        sb_uint64 word = size.words[SB_WIDE_WORDS - 1 - i];
        int taken = significand >> 32 ? sb_leading_zeros(significand) : 32;
        significand = significand << taken | word >> (32 - taken) | ((sb_uint32)(word << taken) != 0);
        exponent -= taken;
    }
    if (!significand)
        return 0;
    int shift = sb_leading_zeros(significand);
    return sb_nearest_result(significand << shift, exponent - shift + scale, single) |
           sb_sign_result(sb_wide_is_negative(a), single);
}

SB_INLINE double sb_wide_estimate(const sb_wide *a)
{
    return sb_from_bits(sb_wide_round(a, 0, false));
}

// To 2 units and 2 / |divisor| more. Each pass divides what is left over in doubles, and so gains 50 bits.
SB_RARE void sb_wide_divide(sb_wide *quotient, const sb_wide *divisor)
{
    sb_wide dividend, rest;
    sb_wide_load(&dividend, quotient->words);
    sb_wide_set(quotient, 0, 0);
    SB_ROLLED
    for (int pass = 0; pass < 8; pass++) {
        sb_wide_load(&rest, quotient->words);
        sb_wide_multiply(&rest, divisor);
        sb_wide_add(&rest, -1, &dividend);
        sb_wide_set(&rest, sb_div(sb_wide_estimate(&rest), sb_wide_estimate(divisor)), 0);
        sb_wide_add(quotient, -1, &rest);
    }
}

#endif
