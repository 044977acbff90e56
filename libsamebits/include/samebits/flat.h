// The inline functions in a form that other languages can call: only numbers and pointers go in and out. libsamebits
// exports each of them, and for a Numba kernel Python compiles this same text. C and C++ need none of it.
#ifndef SAMEBITS_FLAT_H
#define SAMEBITS_FLAT_H

#include "accumulator.h"
#include "dd.h"

#ifndef SB_FLAT
#define SB_FLAT SB_INLINE
#endif

// sb_flat_add, sb_flat_sub, sb_flat_mul, sb_flat_div and sb_flat_fma, and the same for float with an `f`.
#define SB_FLAT_OPERATION(name, type)                                                                                  \
    SB_FLAT type sb_flat_##name(type a, type b)                                                                        \
    {                                                                                                                  \
        return sb_##name(a, b);                                                                                        \
    }
#define SB_FLAT_OPERATIONS(suffix, type)                                                                               \
    SB_FLAT_OPERATION(add##suffix, type)                                                                               \
    SB_FLAT_OPERATION(sub##suffix, type)                                                                               \
    SB_FLAT_OPERATION(mul##suffix, type)                                                                               \
    SB_FLAT_OPERATION(div##suffix, type)                                                                               \
    SB_FLAT type sb_flat_fma##suffix(type a, type b, type c)                                                           \
    {                                                                                                                  \
        return sb_fma##suffix(a, b, c);                                                                                \
    }
SB_FLAT_OPERATIONS(, double)
SB_FLAT_OPERATIONS(f, float)
#undef SB_FLAT_OPERATIONS
#undef SB_FLAT_OPERATION

SB_FLAT double sb_flat_widen(float x)
{
    return sb_widen(x);
}

// Whether a double cannot hold the integer: its lowest set bit lies 53 places or more below its highest.
SB_FLAT int sb_flat_rounds_unsigned(sb_uint64 x)
{
    return x >> 53 > (x & (0 - x)) - 1;
}

SB_FLAT int sb_flat_rounds_signed(sb_int64 x)
{
    return sb_flat_rounds_unsigned(x < 0 ? 0 - (sb_uint64)x : (sb_uint64)x);
}

// A negative index counts from the end.
SB_FLAT int sb_flat_is_outside(sb_int64 index, sb_int64 length)
{
    return index < -length || index >= length;
}

// A double-double goes in as its two parts, and comes out through the first argument.

// The parts may be any two doubles.
SB_FLAT void sb_flat_dd_make(sb_dd *result, double hi, double lo)
{
    *result = sb_to_bits(lo) << 1 ? sb_dd_add_double(sb_dd_from(hi), lo) : sb_dd_from(hi);
}

#define SB_FLAT_INTEGER(name, type)                                                                                    \
    SB_FLAT void sb_flat_dd_from_##name(sb_dd *result, type x)                                                         \
    {                                                                                                                  \
        *result = sb_two_sum((double)(x - (x & 0xffffffff)), (double)(x & 0xffffffff));                                \
    }
SB_FLAT_INTEGER(signed, sb_int64)
SB_FLAT_INTEGER(unsigned, sb_uint64)
#undef SB_FLAT_INTEGER

#define SB_FLAT_DD(name)                                                                                               \
    SB_FLAT void sb_flat_dd_##name(sb_dd *result, double hi, double lo)                                                \
    {                                                                                                                  \
        *result = sb_dd_##name(sb_dd_make(hi, lo));                                                                    \
    }
SB_FLAT_DD(neg)
SB_FLAT_DD(abs)
SB_FLAT_DD(sqrt)
#undef SB_FLAT_DD

// For two double-doubles, sb_flat_dd_add; with a double second, sb_flat_dd_add_double; and with a double first,
// sb_flat_double_add_dd. They give the bits of the C++ operators.
#define SB_FLAT_DD_OPERATOR(name, double_second, double_first)                                                         \
    SB_FLAT void sb_flat_dd_##name(sb_dd *result, double a_hi, double a_lo, double b_hi, double b_lo)                  \
    {                                                                                                                  \
        *result = sb_dd_##name(sb_dd_make(a_hi, a_lo), sb_dd_make(b_hi, b_lo));                                        \
    }                                                                                                                  \
    SB_FLAT void sb_flat_dd_##name##_double(sb_dd *result, double hi, double lo, double b)                             \
    {                                                                                                                  \
        sb_dd a = sb_dd_make(hi, lo);                                                                                  \
        *result = double_second;                                                                                       \
    }                                                                                                                  \
    SB_FLAT void sb_flat_double_##name##_dd(sb_dd *result, double a, double hi, double lo)                             \
    {                                                                                                                  \
        sb_dd b = sb_dd_make(hi, lo);                                                                                  \
        *result = double_first;                                                                                        \
    }
SB_FLAT_DD_OPERATOR(add, sb_dd_add_double(a, b), sb_dd_add_double(b, a))
SB_FLAT_DD_OPERATOR(sub, sb_dd_add_double(a, -b), sb_dd_add_double(sb_dd_neg(b), a))
SB_FLAT_DD_OPERATOR(mul, sb_dd_mul_double(a, b), sb_dd_mul_double(b, a))
SB_FLAT_DD_OPERATOR(div, sb_dd_div(a, sb_dd_from(b)), sb_dd_div(sb_dd_from(a), b))
#undef SB_FLAT_DD_OPERATOR

// -1 if a is less than b, 0 if they are equal, 1 if it is greater, and 2 if either is a NaN.
SB_FLAT int sb_flat_dd_compare(double a_hi, double a_lo, double b_hi, double b_lo)
{
    sb_dd a = sb_dd_make(a_hi, a_lo), b = sb_dd_make(b_hi, b_lo);
    if (sb_dd_less(a, b))
        return -1;
    if (sb_dd_less(b, a))
        return 1;
    return sb_dd_equal(a, b) ? 0 : 2;
}

// Bits 0 to 3 of `orders` stand for the four answers of sb_flat_dd_compare.
SB_FLAT int sb_flat_dd_holds(int orders, double a_hi, double a_lo, double b_hi, double b_lo)
{
    return orders >> (sb_flat_dd_compare(a_hi, a_lo, b_hi, b_lo) + 1) & 1;
}

// Gives b if it stands in one of the orders to a, and otherwise a, as Python's min and max do.
SB_FLAT void sb_flat_dd_choose(sb_dd *result, int orders, double a_hi, double a_lo, double b_hi, double b_lo)
{
    *result = sb_flat_dd_holds(orders, b_hi, b_lo, a_hi, a_lo) ? sb_dd_make(b_hi, b_lo) : sb_dd_make(a_hi, a_lo);
}

// By repeated squaring.
SB_FLAT void sb_flat_dd_power(sb_dd *result, double hi, double lo, sb_int64 exponent)
{
    sb_dd power = sb_dd_from(1), base = sb_dd_make(hi, lo);
    for (sb_uint64 left = exponent < 0 ? 0 - (sb_uint64)exponent : (sb_uint64)exponent; left; left /= 2) {
        if (left % 2)
            power = sb_dd_mul(power, base);
        base = sb_dd_mul(base, base);
    }
    *result = exponent < 0 ? sb_dd_div(sb_dd_from(1), power) : power;
}

// The functions of accumulator.h, such as sb_flat_accumulator_atomic_add and sb_flat_compact_round. Besides those,
// add_dd and add_product_dd take double-doubles, clear empties a total, and is_overwritten tells why it has no value.
// A low part of 0 is no term: it would make NaN of an infinite product.
#define SB_FLAT_ADDITIONS(kind, prefix)                                                                                \
    SB_FLAT void sb_flat_##prefix##_add(sb_##kind *total, double x)                                                    \
    {                                                                                                                  \
        sb_##prefix##_add(total, x);                                                                                   \
    }                                                                                                                  \
    SB_FLAT void sb_flat_##prefix##_add_dd(sb_##kind *total, double hi, double lo)                                     \
    {                                                                                                                  \
        sb_##prefix##_add(total, hi);                                                                                  \
        if (sb_to_bits(lo) << 1)                                                                                       \
            sb_##prefix##_add(total, lo);                                                                              \
    }                                                                                                                  \
    SB_FLAT void sb_flat_##prefix##_add_product(sb_##kind *total, double x, double y)                                  \
    {                                                                                                                  \
        sb_##prefix##_add_product(total, x, y);                                                                        \
    }                                                                                                                  \
    SB_FLAT void sb_flat_##prefix##_add_product_dd(sb_##kind *total, double x_hi, double x_lo, double y_hi,            \
                                                   double y_lo)                                                        \
    {                                                                                                                  \
        SB_FEW_TURNS                                                                                                   \
        for (int pair = 0; pair < 4; pair++)                                                                           \
            if ((pair < 2 || sb_to_bits(x_lo) << 1) && (pair % 2 == 0 || sb_to_bits(y_lo) << 1))                       \
                sb_##prefix##_add_product(total, pair < 2 ? x_hi : x_lo, pair % 2 ? y_lo : y_hi);                      \
    }                                                                                                                  \
    SB_FLAT void sb_flat_##prefix##_merge(sb_##kind *total, const sb_##kind *other)                                    \
    {                                                                                                                  \
        sb_##prefix##_merge(total, other);                                                                             \
    }
#define SB_FLAT_KIND(kind)                                                                                             \
    SB_FLAT_ADDITIONS(kind, kind)                                                                                      \
    SB_FLAT_ADDITIONS(kind, kind##_atomic)                                                                             \
    SB_FLAT void sb_flat_##kind##_clear(sb_##kind *total)                                                              \
    {                                                                                                                  \
        for (unsigned index = 0; index < sizeof *total / sizeof(sb_int64); index++)                                    \
            total->words[index] = 0;                                                                                   \
    }                                                                                                                  \
    SB_FLAT double sb_flat_##kind##_round(const sb_##kind *total)                                                      \
    {                                                                                                                  \
        return sb_##kind##_round(total);                                                                               \
    }                                                                                                                  \
    SB_FLAT float sb_flat_##kind##_roundf(const sb_##kind *total)                                                      \
    {                                                                                                                  \
        return sb_##kind##_roundf(total);                                                                              \
    }                                                                                                                  \
    SB_FLAT int sb_flat_##kind##_out_of_range(const sb_##kind *total)                                                  \
    {                                                                                                                  \
        return sb_##kind##_out_of_range(total);                                                                        \
    }                                                                                                                  \
    SB_FLAT int sb_flat_##kind##_is_overwritten(const sb_##kind *total)                                                \
    {                                                                                                                  \
        return sb_digits_are_overwritten(sb_##kind##_digits(total, false));                                            \
    }
SB_FLAT_KIND(accumulator)
SB_FLAT_KIND(compact)
#undef SB_FLAT_KIND
#undef SB_FLAT_ADDITIONS

SB_FLAT void sb_flat_accumulator_merge_compact(sb_accumulator *total, const sb_compact *other)
{
    sb_accumulator_merge_compact(total, other);
}

SB_FLAT void sb_flat_accumulator_atomic_merge_compact(sb_accumulator *total, const sb_compact *other)
{
    sb_digits_merge(sb_accumulator_digits(total, true), sb_compact_digits(other, false));
}

#endif
