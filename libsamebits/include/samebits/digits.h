// The fixed-point numbers inside accumulators. Users want accumulator.h.
//
// A number is a row of signed 64-bit digits, each worth 2^52 times the one before, and then a word of flags. A term is
// added to two digits, with no carry unless one wraps round; the addition that wraps it carries. So additions commute,
// also when they are atomic, and there is no limit to their number. Only integers are used: no floating-point mode
// matters.
#ifndef SAMEBITS_DIGITS_H
#define SAMEBITS_DIGITS_H

#include "arithmetic.h"

#define SB_DIGIT_BITS 52
#define SB_DIGIT_MASK ((1LL << SB_DIGIT_BITS) - 1)

// For loops of few turns, which nvcc would unroll at a great cost in code.
#ifdef __CUDA_ARCH__
#define SB_FEW_TURNS _Pragma("unroll 1")
#else
#define SB_FEW_TURNS
#endif

// What has been added besides finite numbers.
enum {
    SB_SAW_NAN = 1,
    SB_SAW_PLUS_INFINITY = 2,
    SB_SAW_MINUS_INFINITY = 4,
    SB_SAW_MINUS_ZERO = 8,
    SB_SAW_OTHER = 16, // any finite term but -0, so that a total of zero is +0
    SB_SAW_OUT_OF_RANGE = 32
};

// words[count] holds the flags, and words[0] counts units of 2^lowest. Terms must lie below 2^limit.
typedef struct sb_digits {
    sb_int64 *words;
    int count, lowest, limit;
    bool is_shared; // between threads, so that it is changed atomically
} sb_digits;

// NumPy stores a number that is assigned to an accumulator in each of its fields. Some of them lie in the upper half of
// the flags, which no addition sets.
SB_INLINE bool sb_digits_are_overwritten(sb_digits number)
{
    return number.words[number.count] >> 32 != 0;
}

SB_INLINE bool sb_digits_have_no_value(sb_digits number)
{
    return number.words[number.count] & SB_SAW_OUT_OF_RANGE || sb_digits_are_overwritten(number);
}

SB_INLINE void sb_digits_flag(sb_digits number, sb_int64 flags)
{
    sb_int64 *word = number.words + number.count;
    if (!number.is_shared)
        *word |= flags;
    else
#ifdef __CUDA_ARCH__
        atomicOr((sb_uint64 *)word, (sb_uint64)flags);
#else
        __atomic_fetch_or(word, flags, __ATOMIC_RELAXED);
#endif
}

// Returns what the digit held.
SB_INLINE sb_int64 sb_digits_exchange(sb_digits number, int index, sb_int64 piece)
{
    sb_uint64 *word = (sb_uint64 *)number.words + index;
    if (number.is_shared)
#ifdef __CUDA_ARCH__
        return (sb_int64)atomicAdd(word, (sb_uint64)piece);
#else
        return (sb_int64)__atomic_fetch_add(word, (sb_uint64)piece, __ATOMIC_RELAXED);
#endif
    *word += (sb_uint64)piece;
    return (sb_int64)(*word - (sb_uint64)piece);
}

SB_INLINE bool sb_digit_wraps(sb_int64 old, sb_int64 piece)
{
    sb_int64 now = (sb_int64)((sb_uint64)old + (sb_uint64)piece);
    return ((old ^ now) & (piece ^ now)) < 0;
}

// Finishes the addition of a piece to a digit that held `old`.
SB_INLINE void sb_digits_carry(sb_digits number, int index, sb_int64 old, sb_int64 piece)
{
    SB_FEW_TURNS
    while (SB_UNLIKELY(sb_digit_wraps(old, piece))) {
        if (++index == number.count) {
            sb_digits_flag(number, SB_SAW_OUT_OF_RANGE);
            return;
        }
        piece = piece < 0 ? -(1LL << (64 - SB_DIGIT_BITS)) : 1LL << (64 - SB_DIGIT_BITS);
        old = sb_digits_exchange(number, index, piece);
    }
}

// Adds a piece to a digit of each of two numbers, which may be one.
SB_INLINE void sb_digits_add_two(sb_digits first, int first_index, sb_int64 first_piece, sb_digits second,
                                 int second_index, sb_int64 second_piece)
{
    // Both additions are issued before either result is used. The first to reach an empty number sets its flag.
    sb_int64 first_old = first_piece ? sb_digits_exchange(first, first_index, first_piece) : 1;
    sb_int64 second_old = second_piece ? sb_digits_exchange(second, second_index, second_piece) : 1;
    if (SB_UNLIKELY(first_old == 0))
        sb_digits_flag(first, SB_SAW_OTHER);
    if (SB_UNLIKELY(second_old == 0))
        sb_digits_flag(second, SB_SAW_OTHER);
    sb_digits_carry(first, first_index, first_old, first_piece);
    sb_digits_carry(second, second_index, second_old, second_piece);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
// Adds pieces to digits `index` and `index + 1` of a shared number, with the help of the lanes that are here too.
SB_INLINE void sb_digits_add_in_warp(sb_digits number, int index, sb_int64 low, sb_int64 high)
{
    unsigned here = __activemask(), peers = __match_any_sync(here, (sb_uint64)(number.words + index)), lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    // Among lanes with the same digits, a tree reduction gathers all pieces in the first, so that a contended total
    // gets few atomic additions.
    int next = __ffs(peers & ~1U << lane) - 1;
    SB_FEW_TURNS
    while (__any_sync(here, next >= 0)) {
        int from = next < 0 ? lane : next;
        sb_int64 its_low = __shfl_sync(here, low, from), its_high = __shfl_sync(here, high, from);
        low += next < 0 ? 0 : its_low;
        high += next < 0 ? 0 : its_high;
        next = __shfl_sync(here, next, from);
    }
    if (lane != __ffs(peers) - 1)
        low = high = 0;
    else if (SB_UNLIKELY(!low && !high))
        sb_digits_flag(number, SB_SAW_OTHER);
    // The cache serves neighbouring digits as one request if one instruction asks for both. So two lanes swap a piece:
    // first they add the even lane's two, and then the odd lane's.
    unsigned able = __ballot_sync(here, __isGlobal(number.words));
    int is_odd = lane & 1, partner = (able >> (lane - is_odd) & 3) == 3 ? lane ^ 1 : lane;
    sb_int64 taken = __shfl_sync(here, is_odd ? low : high, partner);
    sb_int64 distance = __shfl_sync(here, (sb_int64)number.words, partner) - (sb_int64)number.words;
    int place = __shfl_sync(here, number.count << 8 | (index + !is_odd), partner);
    sb_digits first = {(sb_int64 *)((char *)number.words + (is_odd ? distance : 0)), is_odd ? place >> 8 : number.count,
                       0, 0, true};
    sb_digits second = {(sb_int64 *)((char *)number.words + (is_odd ? 0 : distance)),
                        is_odd ? number.count : place >> 8, 0, 0, true};
    sb_digits_add_two(first, is_odd ? place & 255 : index, is_odd ? taken : low, second,
                      is_odd ? index + 1 : place & 255, is_odd ? high : taken);
}
#endif

// Adds magnitude * 2^exponent, or its negative. The magnitude is not 0, and lies below 2^63.
SB_INLINE void sb_digits_add_scaled(sb_digits number, bool is_negative, sb_uint64 magnitude, int exponent)
{
    int position = exponent - number.lowest;
    if (SB_UNLIKELY(position < 0 || exponent + 63 > number.limit)) {
        bool is_cut = position < 0 && (position <= -63 || magnitude << (64 + position));
        if (is_cut || exponent + 64 - sb_leading_zeros(magnitude) > number.limit) {
            sb_digits_flag(number, SB_SAW_OUT_OF_RANGE);
            return;
        }
        if (position < 0) {
            magnitude >>= -position;
            position = 0;
        }
    }
    int index = (int)((unsigned)position / SB_DIGIT_BITS), shift = position - index * SB_DIGIT_BITS;
    sb_int64 sign = -(sb_int64)is_negative;
    sb_int64 low = ((sb_int64)(magnitude << shift & SB_DIGIT_MASK) ^ sign) - sign;
    sb_int64 high = ((sb_int64)(magnitude >> (SB_DIGIT_BITS - shift)) ^ sign) - sign;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    // A warp's worth of larger pieces could overflow.
    if (number.is_shared && magnitude >> 57 == 0) {
        sb_digits_add_in_warp(number, index, low, high);
        return;
    }
#endif
    sb_digits_add_two(number, index, low, number, index + 1, high);
}

// A finite double is its significand times 2 to its exponent.
SB_INLINE sb_uint64 sb_significand_of(sb_uint64 bits)
{
    return (bits & ((1ULL << 52) - 1)) | (sb_uint64)((bits & SB_INFINITY_BITS) != 0) << 52;
}

SB_INLINE int sb_exponent_of(sb_uint64 bits)
{
    int field = (int)(bits >> 52 & 0x7ff);
    return (field ? field : 1) - 1075;
}

// The flag of a zero, an infinity or a NaN.
SB_INLINE int sb_flag_of(sb_uint64 bits)
{
    sb_uint64 magnitude = bits & ~SB_SIGN_BIT;
    if (magnitude == 0)
        return bits ? SB_SAW_MINUS_ZERO : SB_SAW_OTHER;
    if (magnitude == SB_INFINITY_BITS)
        return bits & SB_SIGN_BIT ? SB_SAW_MINUS_INFINITY : SB_SAW_PLUS_INFINITY;
    return SB_SAW_NAN;
}

SB_INLINE bool sb_is_only_flagged(sb_uint64 bits)
{
    return (bits & ~SB_SIGN_BIT) - 1 >= SB_INFINITY_BITS - 1;
}

SB_INLINE void sb_digits_add(sb_digits number, double x)
{
    sb_uint64 bits = sb_to_bits(x);
    if (SB_UNLIKELY(sb_is_only_flagged(bits)))
        sb_digits_flag(number, sb_flag_of(bits));
    else
        sb_digits_add_scaled(number, bits >> 63, sb_significand_of(bits), sb_exponent_of(bits));
}

// The product is not rounded, and neither overflows nor underflows.
SB_INLINE void sb_digits_add_product(sb_digits number, double x, double y)
{
    sb_uint64 a = sb_to_bits(x), b = sb_to_bits(y), sign = (a ^ b) & SB_SIGN_BIT;
    if (SB_UNLIKELY(sb_is_only_flagged(a) || sb_is_only_flagged(b))) {
        a &= ~SB_SIGN_BIT;
        b &= ~SB_SIGN_BIT;
        sb_uint64 least = a < b ? a : b, most = a < b ? b : a;
        bool is_invalid = least == 0 && most == SB_INFINITY_BITS;
        sb_digits_flag(number, is_invalid ? (int)SB_SAW_NAN : sb_flag_of(sign | (most < SB_INFINITY_BITS ? 0 : most)));
        return;
    }
    int exponent = sb_exponent_of(a) + sb_exponent_of(b);
    const sb_uint64 half = (1ULL << 27) - 1;
    a = sb_significand_of(a);
    b = sb_significand_of(b);
    sb_uint64 middle = (a >> 27) * (b & half) + (a & half) * (b >> 27);
    sb_uint64 low = (a & half) * (b & half) + ((middle & half) << 27);
    sb_uint64 high = (a >> 27) * (b >> 27) + (middle >> 27) + (low >> 54);
    low &= (1ULL << 54) - 1;
    if (low)
        sb_digits_add_scaled(number, sign != 0, low, exponent);
    if (high)
        sb_digits_add_scaled(number, sign != 0, high, exponent + 54);
}

// `from` has no digit that `into` lacks.
SB_INLINE void sb_digits_merge(sb_digits into, sb_digits from)
{
    int offset = (from.lowest - into.lowest) / SB_DIGIT_BITS;
    // From the top, so that a number can be merged with itself.
    SB_FEW_TURNS
    for (int index = from.count - 1; index >= 0; index--) {
        sb_int64 piece = from.words[index];
        if (piece)
            sb_digits_carry(into, offset + index, sb_digits_exchange(into, offset + index, piece), piece);
    }
    if (from.words[from.count])
        sb_digits_flag(into, from.words[from.count]);
}

// Gives digit `index` of the number times `sign`, from 0 to 2^52 - 1, when called for each index from 0 to `count`.
// `carry` starts at 0, and ends at -1 if that product is negative.
SB_INLINE sb_uint64 sb_digits_next(sb_digits number, int index, int sign, sb_int64 *carry)
{
    sb_int64 word = index < number.count ? number.words[index] : 0;
    sb_int64 sum = sign * (word & SB_DIGIT_MASK) + *carry;
    *carry = (sum >> SB_DIGIT_BITS) + sign * (word >> SB_DIGIT_BITS);
    return (sb_uint64)(sum & SB_DIGIT_MASK);
}

// As sb_digits_round, for a caller who knows that only the digits from `first` up to `end` can be other than 0.
SB_INLINE sb_uint64 sb_digits_round_part(sb_digits number, int first, int end, int precision, int bias)
{
    const sb_int64 flags = number.words[number.count], infinities = SB_SAW_PLUS_INFINITY | SB_SAW_MINUS_INFINITY;
    const sb_uint64 infinity = (sb_uint64)(2 * bias + 1) << (precision - 1);
    const sb_uint64 minus = infinity + (1ULL << (precision - 1));
    if (flags & SB_SAW_NAN || sb_digits_have_no_value(number) || (flags & infinities) == infinities)
        return infinity | 1ULL << (precision - 2);
    if (flags & infinities)
        return infinity | (flags & SB_SAW_MINUS_INFINITY ? minus : 0);

    SB_FEW_TURNS
    while (first < end && number.words[first] == 0)
        first++;
    SB_FEW_TURNS
    while (first < end && number.words[end - 1] == 0)
        end--;
    sb_int64 carry = 0;
    SB_FEW_TURNS
    for (int index = first; index <= end; index++)
        sb_digits_next(number, index, 1, &carry);
    int sign = carry < 0 ? -1 : 1, leading = 0;

    // The leading digit, the two after it, and whether anything lies below those.
    sb_uint64 top = 0, second = 0, third = 0, below = 0, last = 0, before_last = 0, earlier = 0;
    carry = 0;
    SB_FEW_TURNS
    for (int index = first; index <= end; index++) {
        sb_uint64 digit = sb_digits_next(number, index, sign, &carry);
        if (digit) {
            top = digit;
            second = last;
            third = before_last;
            below = earlier;
            leading = index;
        }
        earlier |= before_last;
        before_last = last;
        last = digit;
    }
    if (!top)
        return (flags & (SB_SAW_MINUS_ZERO | SB_SAW_OTHER)) == SB_SAW_MINUS_ZERO ? minus : 0;

    int zeros = sb_leading_zeros(top), length = 64 - zeros;
    sb_uint64 next = second << (64 - SB_DIGIT_BITS) | third >> (2 * SB_DIGIT_BITS - 64);
    below |= third << (128 - 2 * SB_DIGIT_BITS) | next << zeros;
    int exponent = number.lowest + leading * SB_DIGIT_BITS + length - 1;
    return sb_nearest_bits(top << zeros | next >> length | (below != 0), exponent, precision, bias) |
           (sign < 0 ? minus : 0);
}

// The bits of the nearest float (precision 24, bias 127) or double (53, 1023), ties to even.
SB_INLINE sb_uint64 sb_digits_round(sb_digits number, int precision, int bias)
{
    return sb_digits_round_part(number, 0, number.count, precision, bias);
}

#endif
