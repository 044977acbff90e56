// What the vector forms are written with: a slot as 4 vectors of 32-bit lanes or 8 of 64-bit lanes.
#pragma once

#include "base/inline.h"
#include "engine/scalar.h"

#include <immintrin.h>

typedef __m256i vec;

#define SB_EACH_VECTOR(i, bits) _Pragma("GCC unroll 8") for (unsigned i = 0; (i) < (bits) / 8; (i)++)
#define SB_HANDLER(name)                                                                                               \
    static void name(__attribute__((unused)) void *result, __attribute__((unused)) const void *in_a,                   \
                     __attribute__((unused)) const void *in_b, __attribute__((unused)) const void *in_c,               \
                     __attribute__((unused)) const sb_step *step, __attribute__((unused)) sb_warp *warp)

// Vector number `i` of a slot; and the four 32-bit lanes that go with vector `i` of a 64-bit slot.
#define SB_AT(values, i) (((const vec *)(values))[i])
#define SB_HALF_AT(values, i) (((const __m128i *)(values))[i])

// The sign bits of vector `i`, as lanes.
SB_ALWAYS_INLINE sb_lanes sb_signs(vec v, unsigned i, unsigned bits)
{
    return bits == 32 ? (sb_lanes)_mm256_movemask_ps((__m256)v) << 8 * i
                      : (sb_lanes)_mm256_movemask_pd((__m256d)v) << 4 * i;
}

// The reverse: each lane's bit in its sign bit.
SB_ALWAYS_INLINE vec sb_as_signs(sb_lanes lanes, unsigned i, unsigned bits)
{
    int top = 31 - (int)(256 / bits * i);
    vec shifts = bits == 32 ? _mm256_setr_epi32(top, top - 1, top - 2, top - 3, top - 4, top - 5, top - 6, top - 7)
                            : _mm256_setr_epi32(0, top, 0, top - 1, 0, top - 2, 0, top - 3);
    return _mm256_sllv_epi32(_mm256_set1_epi32((int)lanes), shifts);
}

// `yes` where the sign bit of `signs` is set, else `no`.
SB_ALWAYS_INLINE vec sb_choose(vec signs, vec yes, vec no, unsigned bits)
{
    return bits == 32 ? (vec)_mm256_blendv_ps((__m256)no, (__m256)yes, (__m256)signs)
                      : (vec)_mm256_blendv_pd((__m256d)no, (__m256d)yes, (__m256d)signs);
}

// A form with no exceptions. `value` is an expression in the vectors a, b and c.
#define SB_PLAIN_FORM(name, bits, value)                                                                               \
    SB_HANDLER(name)                                                                                                   \
    {                                                                                                                  \
        SB_EACH_VECTOR(i, bits)                                                                                        \
        {                                                                                                              \
            __attribute__((unused)) vec a = SB_AT(in_a, i), b = SB_AT(in_b, i), c = SB_AT(in_c, i);                    \
            ((vec *)result)[i] = (vec)(value);                                                                         \
        }                                                                                                              \
    }

// A form that goes to the scalar path if `odd`, which may also use the value as r, has its sign set in an active lane.
// Nothing is stored before that is known, since the result's slot may be a source's. `bits` is the width that the
// expressions work in; a narrower result is given in the low half of each lane.
#define SB_GUARDED_FORM(name, bits, result_bits, value, odd)                                                           \
    SB_ALWAYS_INLINE vec name##_lanes(const void *in_a, const void *in_b, const void *in_c, unsigned i, vec *out)      \
    {                                                                                                                  \
        __attribute__((unused)) vec a = SB_AT(in_a, i), b = SB_AT(in_b, i), c = SB_AT(in_c, i),                        \
                                    r = *out = (vec)(value);                                                           \
        return (vec)(odd);                                                                                             \
    }                                                                                                                  \
    __attribute__((noinline)) SB_HANDLER(name##_with_care)                                                             \
    {                                                                                                                  \
        vec out[8];                                                                                                    \
        sb_lanes odd_lanes = 0;                                                                                        \
        for (unsigned i = 0; i < (bits) / 8; i++)                                                                      \
            odd_lanes |= sb_signs(name##_lanes(in_a, in_b, in_c, i, &out[i]), i, bits);                                \
        if (odd_lanes & warp->active)                                                                                  \
            sb_run_scalar(result, in_a, in_b, in_c, step, warp);                                                       \
        else                                                                                                           \
            sb_store_vectors(result, out, bits, result_bits);                                                          \
    }                                                                                                                  \
    SB_HANDLER(name)                                                                                                   \
    {                                                                                                                  \
        vec out[8], any = _mm256_setzero_si256();                                                                      \
        SB_EACH_VECTOR(i, bits)                                                                                        \
        any |= name##_lanes(in_a, in_b, in_c, i, &out[i]);                                                             \
        if (__builtin_expect(sb_signs(any, 0, bits), 0))                                                               \
            name##_with_care(result, in_a, in_b, in_c, step, warp);                                                    \
        else                                                                                                           \
            sb_store_vectors(result, out, bits, result_bits);                                                          \
    }

SB_ALWAYS_INLINE vec sb_low_halves(vec first, vec second)
{
    return _mm256_permute4x64_epi64((vec)_mm256_shuffle_ps((__m256)first, (__m256)second, 0x88), 0xd8);
}

SB_ALWAYS_INLINE void sb_store_vectors(void *result, const vec *out, unsigned bits, unsigned result_bits)
{
    SB_EACH_VECTOR(i, result_bits)
    ((vec *)result)[i] = bits == result_bits ? out[i] : sb_low_halves(out[2 * (size_t)i], out[2 * (size_t)i + 1]);
}

// A form whose result is a predicate: the sign of `value`, or its opposite if `flip` is all ones.
#define SB_TEST_FORM(name, bits, value, flip)                                                                          \
    SB_HANDLER(name)                                                                                                   \
    {                                                                                                                  \
        sb_lanes lanes = 0;                                                                                            \
        SB_EACH_VECTOR(i, bits)                                                                                        \
        {                                                                                                              \
            vec a = SB_AT(in_a, i), b = SB_AT(in_b, i);                                                                \
            lanes |= sb_signs((vec)(value), i, bits);                                                                  \
        }                                                                                                              \
        *(sb_lanes *)result = lanes ^ (flip);                                                                          \
    }

// A row of a table of vector forms. `variant` is the form's mode, comparison or rounding, whichever it has.
typedef struct sb_vector_row {
    sb_op op;
    sb_type type, source_type;
    sb_modifier variant;
    sb_handler *run, *run_flushing; // without and with .ftz
} sb_vector_row;

extern const sb_vector_row sb_vector_integer_rows[], sb_vector_float_rows[]; // each ends in a row with no handler
