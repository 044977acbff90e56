// Exact totals, for CPU code and for kernels. An accumulator loses nothing until it is rounded, once, so the order and
// the grouping of its terms do not matter. All zero bytes make an empty one, so `= {0}`, calloc and cudaMemset will do.
//
// NaNs, infinities, overflow and the sign of zero come out as from one IEEE 754 addition of all the terms.
#ifndef SAMEBITS_ACCUMULATOR_H
#define SAMEBITS_ACCUMULATOR_H

#include "digits.h"

// An initializer sets the first member, which is of pointers so that the compiler objects to any number but 0.
#define SB_WORDS(count)                                                                                                \
    union {                                                                                                            \
        struct sb_start_empty_and_add_the_number *empty[count];                                                        \
        sb_int64 words[count];                                                                                         \
    }
struct sb_start_empty_and_add_the_number;

// 672 bytes, for any doubles and any products of two.
enum { SB_ACCUMULATOR_DIGITS = 83, SB_ACCUMULATOR_LOWEST = -42 * SB_DIGIT_BITS, SB_ACCUMULATOR_LIMIT = 2048 };
typedef struct sb_accumulator {
    SB_WORDS(SB_ACCUMULATOR_DIGITS + 1);
} sb_accumulator;

// 64 bytes, for multiples of 2^-208 below 2^128: every float, and every double from about 1e-47 to 3e38. After any
// other term it rounds to NaN, and sb_compact_out_of_range says why.
enum { SB_COMPACT_DIGITS = 7, SB_COMPACT_LOWEST = -4 * SB_DIGIT_BITS, SB_COMPACT_LIMIT = 128 };
typedef struct sb_compact {
    SB_WORDS(SB_COMPACT_DIGITS + 1);
} sb_compact;
#undef SB_WORDS

// For each of the two kinds, with sb_accumulator as the example:
//
//     void sb_accumulator_add(sb_accumulator *total, double x);
//     void sb_accumulator_add_product(sb_accumulator *total, double x, double y);
//     void sb_accumulator_merge(sb_accumulator *total, const sb_accumulator *other);
//     double sb_accumulator_round(const sb_accumulator *total);
//     float sb_accumulator_roundf(const sb_accumulator *total);
//     bool sb_accumulator_out_of_range(const sb_accumulator *total);
//
// The first three have an atomic form, such as sb_accumulator_atomic_add, for a total that threads share. On a GPU it
// may lie in global or shared memory. Round it, or merge it into another, only after they have all finished.
#define SB_ADDITIONS(kind, prefix, is_shared)                                                                          \
    SB_INLINE void prefix##_add(kind *total, double x)                                                                 \
    {                                                                                                                  \
        SB_NOTED(prefix##_add, (total, x));                                                                            \
        sb_digits_add(kind##_digits(total, is_shared), x);                                                             \
    }                                                                                                                  \
    SB_INLINE void prefix##_add_product(kind *total, double x, double y)                                               \
    {                                                                                                                  \
        SB_NOTED(prefix##_add_product, (total, x, y));                                                                 \
        sb_digits_add_product(kind##_digits(total, is_shared), x, y);                                                  \
    }                                                                                                                  \
    SB_INLINE void prefix##_merge(kind *total, const kind *other)                                                      \
    {                                                                                                                  \
        SB_NOTED(prefix##_merge, (total, other));                                                                      \
        sb_digits_merge(kind##_digits(total, is_shared), kind##_digits(other, false));                                 \
    }

#define SB_ROUNDING(kind, suffix, type, word, precision, bias)                                                         \
    SB_INLINE type kind##_gave##suffix(const kind *total, type value)                                                  \
    {                                                                                                                  \
        SB_WHOLE(kind##_gave##suffix, (total, value));                                                                 \
        (void)total;                                                                                                   \
        return value;                                                                                                  \
    }                                                                                                                  \
    SB_INLINE type kind##_round##suffix(const kind *total)                                                             \
    {                                                                                                                  \
        word bits = (word)sb_digits_round(kind##_digits(total, false), precision, bias);                               \
        return kind##_gave##suffix(total, sb_from_bits##suffix(bits));                                                 \
    }

#define SB_KIND(kind, KIND)                                                                                            \
    SB_INLINE sb_digits kind##_digits(const kind *total, bool is_shared)                                               \
    {                                                                                                                  \
        sb_digits number = {(sb_int64 *)total->words, KIND##_DIGITS, KIND##_LOWEST, KIND##_LIMIT, is_shared};          \
        return number;                                                                                                 \
    }                                                                                                                  \
    SB_ADDITIONS(kind, kind, false)                                                                                    \
    SB_ADDITIONS(kind, kind##_atomic, true)                                                                            \
    SB_ROUNDING(kind, , double, sb_uint64, 53, 1023)                                                                   \
    SB_ROUNDING(kind, f, float, sb_uint32, 24, 127)                                                                    \
    SB_INLINE bool kind##_out_of_range(const kind *total)                                                              \
    {                                                                                                                  \
        return sb_digits_have_no_value(kind##_digits(total, false));                                                   \
    }

SB_KIND(sb_accumulator, SB_ACCUMULATOR)
SB_KIND(sb_compact, SB_COMPACT)
#undef SB_KIND
#undef SB_ROUNDING
#undef SB_ADDITIONS

SB_INLINE void sb_accumulator_merge_compact(sb_accumulator *total, const sb_compact *other)
{
    SB_NOTED(sb_accumulator_merge_compact, (total, other));
    sb_digits_merge(sb_accumulator_digits(total, false), sb_compact_digits(other, false));
}

// In CUDA, changing a total's type is enough: its atomicAdd calls become exact. They no longer return the old value.
#ifdef __CUDACC__
// A 64-bit integer is added in two halves, since a double may not hold it.
#define SB_ATOMIC_ADD_INTEGER(kind, integer)                                                                           \
    SB_INLINE void atomicAdd(kind *total, integer x)                                                                   \
    {                                                                                                                  \
        kind##_atomic_add(total, (double)(x & 0xffffffff));                                                            \
        if (x >> 32)                                                                                                   \
            kind##_atomic_add(total, (double)(x - (x & 0xffffffff)));                                                  \
    }
#define SB_ATOMIC_ADD(kind)                                                                                            \
    SB_ATOMIC_ADD_INTEGER(kind, long)                                                                                  \
    SB_ATOMIC_ADD_INTEGER(kind, unsigned long)                                                                         \
    SB_ATOMIC_ADD_INTEGER(kind, sb_int64)                                                                              \
    SB_ATOMIC_ADD_INTEGER(kind, sb_uint64)                                                                             \
    template <typename number> SB_INLINE void atomicAdd(kind *total, number x)                                         \
    {                                                                                                                  \
        kind##_atomic_add(total, x);                                                                                   \
    }                                                                                                                  \
    SB_INLINE void atomicAdd(kind *total, float x)                                                                     \
    {                                                                                                                  \
        kind##_atomic_add(total, sb_widen(x));                                                                         \
    }
SB_ATOMIC_ADD(sb_accumulator)
SB_ATOMIC_ADD(sb_compact)
#undef SB_ATOMIC_ADD
#undef SB_ATOMIC_ADD_INTEGER
#endif

#endif
