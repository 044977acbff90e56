// Payne and Hanek's reduction of an angle of any size.
#ifndef SAMEBITS_MATH_TURNS_H
#define SAMEBITS_MATH_TURNS_H

#include "tables/wide.h"

// The fractional part of |x| / (2 pi), in up to 10 words with the lowest first, to 2 units of that word. Only those
// words of 1 / (2 pi) are read whose products with x are neither whole turns nor negligible.
SB_INLINE void sb_turns(sb_uint32 *words, int count, double x)
{
    sb_unpacked parts = sb_unpack(x);
    int place = (parts.exponent - 52) >> 5, shift = (parts.exponent - 52) & 31;
    sb_uint64 low = (sb_uint32)(parts.significand << shift), upper = parts.significand >> (32 - shift);
    sb_uint64 middle = (sb_uint32)upper, high = upper >> 32, carry = 0, next = 0, after = 0;
    SB_UNROLLED
    for (int i = -4; i < count; i++) {
        int index = place + count - 1 - i;
        sb_uint64 word = index >= 0 && index < SB_INVERSE_TURN_WORDS ? sb_inverse_turn()[index] : 0;
        sb_uint64 first = low * word + (sb_uint32)carry, second = middle * next + (sb_uint32)first;
        sb_uint64 third = high * after + (sb_uint32)second;
        carry = (carry >> 32) + (first >> 32) + (second >> 32) + (third >> 32);
        if (i >= 0)
            words[i] = (sb_uint32)third;
        after = next;
        next = word;
    }
}

#endif
