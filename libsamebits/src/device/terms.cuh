// The four kinds of term, and the window that each needs. With its margin above, a window still takes any term within
// 2^32 below the one that placed it, or products of such.
#pragma once

#include "common.cuh"

template <typename Real, bool IS_PRODUCT> struct terms {
    using real = Real;
    static constexpr bool is_product = IS_PRODUCT, is_double = sizeof(real) == sizeof(double);
    // Only a product of doubles is no double itself.
    static constexpr bool is_wide = is_product && is_double;
    static constexpr int digits = is_wide ? 4 : is_product ? 3 : 2, margin = is_double && !is_product ? 17 : 34;
    // A thread asks for 64 bytes before it waits for any.
    static constexpr int batch = 64 / sizeof(real) / (is_product ? 2 : 1);
    using window = sb_window<digits>;

    // The term, which is exact unless it is wide.
    static SB_DEVICE double value(real x, real y)
    {
        return is_product ? sb_mul(widen(x), widen(y)) : widen(x);
    }

    static SB_DEVICE bool add(window &total, real x, real y)
    {
        if constexpr (is_wide)
            return total.add_product(x, y);
        else
            return total.add(value(x, y));
    }

    // Terms that are in flight together.
    template <int COUNT> struct group {
        real x[COUNT], y[COUNT];

        // Takes every `step`th term from `first`. From `end` on they are -0, which changes no total that has a term.
        SB_DEVICE void load(const sb_line &line, const offsets &start, sb_int64 first, int step, sb_int64 end)
        {
            const char *from_x = line.x + start.x + first * line.x_stride;
            const char *from_y = line.y + start.y + first * line.y_stride;
            int left = (int)min(end - first, (sb_int64)COUNT * step);
#pragma unroll
            for (int index = 0; index < COUNT; index++) {
                bool is_there = index * step < left;
                x[index] = is_there ? __ldg((const real *)from_x) : (real)-0.0;
                y[index] = is_there && is_product ? __ldg((const real *)from_y) : 0;
                from_x += step * line.x_stride;
                from_y += step * line.y_stride;
            }
        }

        SB_DEVICE int size() const
        {
            int largest = 0;
#pragma unroll
            for (int index = 0; index < COUNT; index++)
                largest = max(largest, sb_size_of(value(x[index], y[index])));
            return largest;
        }

        SB_DEVICE bool are_finite() const
        {
            bool are = true;
#pragma unroll
            for (int index = 0; index < COUNT; index++)
                are &= isfinite(x[index]) & (!is_product || isfinite(y[index]));
            return are;
        }

        SB_DEVICE bool add_to(window &total) const
        {
            bool fits = true;
#pragma unroll
            for (int index = 0; index < COUNT; index++)
                fits &= add(total, x[index], y[index]);
            return fits;
        }
    };
};

#define SB_EACH_KIND(X)                                                                                                \
    X(sum_float, float, false) X(sum_double, double, false) X(dot_float, float, true) X(dot_double, double, true)

// Floats arrive from memory faster than they can be widened and split as doubles. These two split them in the same way
// in single precision, into three pieces of 23 bits, of which the first counts units of the window's top digit. That
// uses only the middle of the window, and leaves a margin of 2^12.
constexpr int FLOAT_PIECE_BITS = 23;

static SB_DEVICE void place_for_floats(sb_window<2> &window, int size)
{
    window.place(size, 12 + SB_DIGIT_BITS - FLOAT_PIECE_BITS);
    // The three constants must be normal floats.
    window.field = min(max(window.field, 1075 - 103), 1075 + 103);
}

template <int COUNT> static SB_DEVICE bool add_floats(sb_window<2> &window, const float (&terms)[COUNT])
{
    int field = window.exponent(1) + 150;
    unsigned constants[3], pieces[3];
#pragma unroll
    for (int piece = 0; piece < 3; piece++) {
        constants[piece] = (field - piece * FLOAT_PIECE_BITS) << 23 | 1 << 22;
        pieces[piece] = -(COUNT * constants[piece]);
    }
    bool fits = true;
#pragma unroll
    for (float x : terms) {
        fits &= fabsf(x) < __int_as_float((field - 1) << 23);
#pragma unroll
        for (int piece = 0; piece < 3; piece++) {
            float constant = sb_from_bitsf(constants[piece]), sum = sb_addf(x, constant),
                  taken = sb_subf(sum, constant);
            pieces[piece] += sb_to_bitsf(sum);
            fits &= piece < 2 || taken == x;
            x = sb_subf(x, taken);
        }
    }
    window.digits[1] += (int)pieces[0];
    window.digits[0] += (int)pieces[1] * (1LL << (SB_DIGIT_BITS - FLOAT_PIECE_BITS)) +
                        (int)pieces[2] * (1LL << (SB_DIGIT_BITS - 2 * FLOAT_PIECE_BITS));
    return fits;
}
