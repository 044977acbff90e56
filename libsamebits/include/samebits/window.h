// A window on a fixed-point total that a GPU thread keeps in its registers. Users want partial.h.
//
// A window is a few digits, 52 bits apart, at a place that suits the data. Adding 1.5 * 2^k to a smaller term rounds it
// to a multiple of 2^(k - 52), and leaves that multiple in the sum's low bits, ready for an integer addition. What the
// rounding dropped is exact, and goes on to the next digit. A term fits if nothing is left after the last.
#ifndef SAMEBITS_WINDOW_H
#define SAMEBITS_WINDOW_H

#include "digits.h"

#ifdef __CUDACC__

#define SB_DEVICE __device__ __forceinline__

// No digit overflows in this many additions.
enum { SB_WINDOW_TERMS = 1024 };

// Orders magnitudes, to 20 bits.
static SB_DEVICE int sb_size_of(double x)
{
    return __double2hiint(x) & 0x7fffffff;
}

template <int COUNT> struct sb_window {
    sb_int64 digits[COUNT]; // the lowest first
    int field;              // the exponent field of the top digit's constant

    // Empties the window, and moves it so that its top is `margin` bits above a term of this size. It stays clear of
    // overflow, and of the subnormals, where a product's error is not exact.
    SB_DEVICE void place(int size, int margin)
    {
        field = min(max((size >> 20) + 2 + margin, 80 + (COUNT - 1) * SB_DIGIT_BITS), 2040);
#pragma unroll
        for (int index = 0; index < COUNT; index++)
            digits[index] = 0;
    }

    // Digit `index` counts units of 2 to this power.
    SB_DEVICE int exponent(int index) const
    {
        return field - 1075 - (COUNT - 1 - index) * SB_DIGIT_BITS;
    }

    SB_DEVICE bool is_below_top(double x) const
    {
        // As floats, the high words compare in the same way, and more cheaply.
        return fabsf(__int_as_float(__double2hiint(x))) < __int_as_float((field - 1) << 20);
    }

    // These return whether the term fitted. If it did not, the digits are invalid, so try it on a copy.
    template <int LAST = 0> SB_DEVICE bool add(double x)
    {
        return is_below_top(x) & deposit<COUNT - 1, LAST>(x);
    }

    SB_DEVICE bool add_product(double x, double y)
    {
        // The two round opposite ways, so that underflow leaves a subnormal in one of them, which never fits.
        double product = __dmul_ru(x, y);
        return add<1>(product) & deposit<COUNT - 2, 0>(__fma_rd(x, y, -product));
    }

    // Leaves all but the top digit between 0 and 2^52.
    SB_DEVICE void carry()
    {
#pragma unroll
        for (int index = 0; index < COUNT - 1; index++) {
            digits[index + 1] += digits[index] >> SB_DIGIT_BITS;
            digits[index] &= SB_DIGIT_MASK;
        }
    }

  private:
    template <int FIRST, int LAST> SB_DEVICE bool deposit(double x)
    {
        double taken = 0;
#pragma unroll
        for (int index = FIRST; index >= LAST; index--) {
            x = index == FIRST ? x : sb_sub(x, taken);
            double constant = __hiloint2double((exponent(index) + 1075) << 20 | 1 << 19, 0), sum = sb_add(x, constant);
            digits[index] = (sb_int64)((sb_uint64)digits[index] + (sb_to_bits(sum) - sb_to_bits(constant)));
            taken = sb_sub(sum, constant);
        }
        return taken == x;
    }
};

// Adds digit * 2^exponent, where the digit is one of a total, and so may pass the limit of a term.
static SB_DEVICE void sb_digits_add_digit(sb_digits number, sb_int64 digit, int exponent)
{
    int limit = number.lowest + (number.count + 1) * SB_DIGIT_BITS;
    sb_digits unlimited = {number.words, number.count, number.lowest, limit, number.is_shared};
    if (digit)
        sb_digits_add_scaled(unlimited, digit < 0, digit < 0 ? -digit : digit, exponent);
}

#endif
#endif
