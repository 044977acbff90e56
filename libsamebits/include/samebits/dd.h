// Double-double arithmetic: about 31 digits, as the unevaluated sum of two doubles. Every step is fixed, so the bits
// are the same on every processor and with any compiler flags. `hi` is the value rounded to a double.
//
// Each operation states its relative error in units of u^2 = 2^-106. The sums and products are those that Joldes,
// Muller and Popescu proved in 2017; the other two bounds are tested. They hold while nothing overflows, and operands
// and results stay above 2^-969. An infinity or a NaN is kept in `hi`, with a `lo` of 0.
#ifndef SAMEBITS_DD_H
#define SAMEBITS_DD_H

#include "arithmetic.h"

#ifdef __cplusplus
extern "C++" { // also if the program includes this as a C header
#endif

typedef struct sb_dd sb_dd;
SB_INLINE sb_dd sb_dd_abs(sb_dd a);
SB_INLINE sb_dd sb_dd_sqrt(sb_dd a);

#ifdef __cplusplus
// Has `type` only for the integers that a double may not hold. NVRTC has no <type_traits>.
template <typename integer, typename result> struct sb_if_64_bits {
};
#define SB_HAS_64_BITS(integer)                                                                                        \
    template <typename result> struct sb_if_64_bits<integer, result> {                                                 \
        typedef result type;                                                                                           \
    };
SB_HAS_64_BITS(long)
SB_HAS_64_BITS(unsigned long)
SB_HAS_64_BITS(sb_int64)
SB_HAS_64_BITS(sb_uint64)
#undef SB_HAS_64_BITS
#endif

struct sb_dd {
    double hi, lo;
#ifdef __cplusplus
    sb_dd() = default;
    SB_MEMBER constexpr sb_dd(double high, double low = 0) : hi(high), lo(low)
    {
    }
    // Exact. From 2^53 up the nearest double is even, and its half fits the integer's type.
    template <typename integer, typename = typename sb_if_64_bits<integer, void>::type>
    SB_MEMBER constexpr sb_dd(integer x)
        : hi((double)x),
          lo(x / (1LL << 53) ? (double)(sb_int64)((sb_uint64)x - 2 * (sb_uint64)(integer)((double)x / 2)) : 0)
    {
    }
    // Explicit, so that no digits are lost unseen.
    SB_MEMBER constexpr explicit operator double() const
    {
        return hi;
    }
    // Only a call with an sb_dd finds these, so the names mean what they did in the rest of the program.
    friend SB_MEMBER sb_dd abs(sb_dd a)
    {
        return sb_dd_abs(a);
    }
    friend SB_MEMBER sb_dd fabs(sb_dd a)
    {
        return sb_dd_abs(a);
    }
    friend SB_MEMBER sb_dd sqrt(sb_dd a)
    {
        return sb_dd_sqrt(a);
    }
#endif
};

SB_INLINE sb_dd sb_dd_make(double hi, double lo)
{
    sb_dd result = {hi, lo};
    return result;
}

SB_INLINE sb_dd sb_dd_from(double x)
{
    return sb_dd_make(x, 0);
}

// The next three are exact if nothing overflows or underflows.
SB_INLINE sb_dd sb_two_sum(double a, double b)
{
    SB_WHOLE(sb_two_sum, (a, b));
    double sum = sb_add(a, b), b_part = sb_sub(sum, a);
    return sb_dd_make(sum, sb_add(sb_sub(a, sb_sub(sum, b_part)), sb_sub(b, b_part)));
}

// `large` is 0, or has an exponent no less than `small`'s.
SB_INLINE sb_dd sb_fast_two_sum(double large, double small)
{
    SB_WHOLE(sb_fast_two_sum, (large, small));
    double sum = sb_add(large, small);
    return sb_dd_make(sum, sb_sub(small, sb_sub(sum, large)));
}

SB_INLINE sb_dd sb_two_product(double a, double b)
{
    SB_WHOLE(sb_two_product, (a, b));
    double product = sb_mul(a, b);
    return sb_dd_make(product, sb_fma(a, b, -product));
}

// The last step of each operation. The error terms make nonsense of an infinity and lose the sign of a zero, so there
// the result is `plain`, which the operation gave in doubles.
SB_INLINE sb_dd sb_dd_finish(double large, double small, double plain)
{
    sb_dd result = sb_fast_two_sum(large, small);
    sb_uint64 magnitude = sb_to_bits(result.hi) << 1;
    if (!SB_UNLIKELY(magnitude - 1 >= (SB_INFINITY_BITS << 1) - 1))
        return result;
    sb_uint64 bits = sb_to_bits(plain);
    if (bits << 1 > SB_INFINITY_BITS << 1)
        bits = SB_NAN_BITS;
    else if (magnitude == 0 && bits << 1 != 0)
        bits = 0;
    else if (magnitude == SB_INFINITY_BITS << 1)
        bits = sb_to_bits(result.hi);
    return sb_dd_from(sb_from_bits(bits));
}

SB_INLINE sb_dd sb_dd_neg(sb_dd a)
{
    return sb_dd_make(sb_from_bits(sb_to_bits(a.hi) ^ SB_SIGN_BIT), sb_sub(0, a.lo));
}

SB_INLINE sb_dd sb_dd_abs(sb_dd a)
{
    return sb_to_bits(a.hi) & SB_SIGN_BIT ? sb_dd_neg(a) : a;
}

// 3 u^2, also under cancellation.
SB_INLINE sb_dd sb_dd_add(sb_dd a, sb_dd b)
{
    SB_WHOLE(sb_dd_add, (a, b));
    sb_dd high = sb_two_sum(a.hi, b.hi), low = sb_two_sum(a.lo, b.lo);
    sb_dd sum = sb_fast_two_sum(high.hi, sb_add(high.lo, low.hi));
    return sb_dd_finish(sum.hi, sb_add(low.lo, sum.lo), high.hi);
}

SB_INLINE sb_dd sb_dd_sub(sb_dd a, sb_dd b)
{
    return sb_dd_add(a, sb_dd_make(-b.hi, -b.lo));
}

// 2 u^2.
SB_INLINE sb_dd sb_dd_add_double(sb_dd a, double b)
{
    SB_WHOLE(sb_dd_add_double, (a, b));
    sb_dd high = sb_two_sum(a.hi, b);
    return sb_dd_finish(high.hi, sb_add(a.lo, high.lo), high.hi);
}

// 6 u^2.
SB_INLINE sb_dd sb_dd_mul(sb_dd a, sb_dd b)
{
    SB_WHOLE(sb_dd_mul, (a, b));
    sb_dd high = sb_two_product(a.hi, b.hi);
    double cross = sb_fma(a.lo, b.hi, sb_mul(a.hi, b.lo));
    return sb_dd_finish(high.hi, sb_add(high.lo, cross), high.hi);
}

// 2 u^2.
SB_INLINE sb_dd sb_dd_mul_double(sb_dd a, double b)
{
    SB_WHOLE(sb_dd_mul_double, (a, b));
    sb_dd high = sb_two_product(a.hi, b);
    return sb_dd_finish(high.hi, sb_fma(a.lo, b, high.lo), high.hi);
}

// 15 u^2.
SB_INLINE sb_dd sb_dd_div(sb_dd a, sb_dd b)
{
    SB_WHOLE(sb_dd_div, (a, b));
    double first = sb_div(a.hi, b.hi);
    // The remainder of a rounded quotient is a double, so the inner step is exact.
    double rest = sb_fma(-first, b.lo, sb_add(sb_fma(-first, b.hi, a.hi), a.lo));
    return sb_dd_finish(first, sb_div(rest, b.hi), first);
}

// 4 u^2.
SB_INLINE sb_dd sb_dd_sqrt(sb_dd a)
{
    SB_WHOLE(sb_dd_sqrt, (a));
    double first = sb_sqrt(a.hi), rest = sb_add(a.lo, sb_fma(-first, first, a.hi));
    return sb_dd_finish(first, sb_div(rest, sb_add(first, first)), first);
}

SB_INLINE bool sb_dd_equal(sb_dd a, sb_dd b)
{
    return a.hi == b.hi && a.lo == b.lo;
}

SB_INLINE bool sb_dd_less(sb_dd a, sb_dd b)
{
    return a.hi < b.hi || (a.hi == b.hi && a.lo < b.lo);
}

#ifdef __cplusplus

// An operator for two double-doubles, and for one with a double or a 64-bit integer on either side.
#define SB_DD_OPERATOR(result, symbol, both, double_second, double_first)                                              \
    SB_INLINE result operator symbol(sb_dd a, sb_dd b)                                                                 \
    {                                                                                                                  \
        return both;                                                                                                   \
    }                                                                                                                  \
    SB_INLINE result operator symbol(sb_dd a, double b)                                                                \
    {                                                                                                                  \
        return double_second;                                                                                          \
    }                                                                                                                  \
    SB_INLINE result operator symbol(double a, sb_dd b)                                                                \
    {                                                                                                                  \
        return double_first;                                                                                           \
    }                                                                                                                  \
    template <typename integer>                                                                                        \
    SB_INLINE typename sb_if_64_bits<integer, result>::type operator symbol(sb_dd a, integer b)                        \
    {                                                                                                                  \
        return sb_dd(b).lo == 0 ? a symbol(double) b : a symbol sb_dd(b);                                              \
    }                                                                                                                  \
    template <typename integer>                                                                                        \
    SB_INLINE typename sb_if_64_bits<integer, result>::type operator symbol(integer a, sb_dd b)                        \
    {                                                                                                                  \
        return sb_dd(a).lo == 0 ? (double)a symbol b : sb_dd(a) symbol b;                                              \
    }
#define SB_DD_COMPARISON(symbol, both)                                                                                 \
    SB_DD_OPERATOR(bool, symbol, both, a symbol sb_dd_from(b), sb_dd_from(a) symbol b)
#define SB_DD_ARITHMETIC(symbol, both, double_second, double_first)                                                    \
    SB_DD_OPERATOR(sb_dd, symbol, both, double_second, double_first)                                                   \
    template <typename other> SB_INLINE sb_dd &operator symbol##=(sb_dd &a, other b)                                   \
    {                                                                                                                  \
        return a = a symbol b;                                                                                         \
    }

SB_DD_ARITHMETIC(+, sb_dd_add(a, b), sb_dd_add_double(a, b), sb_dd_add_double(b, a))
SB_DD_ARITHMETIC(-, sb_dd_sub(a, b), sb_dd_add_double(a, -b), sb_dd_add_double(sb_dd_neg(b), a))
SB_DD_ARITHMETIC(*, sb_dd_mul(a, b), sb_dd_mul_double(a, b), sb_dd_mul_double(b, a))
SB_DD_ARITHMETIC(/, sb_dd_div(a, b), sb_dd_div(a, sb_dd_from(b)), sb_dd_div(sb_dd_from(a), b))
SB_DD_COMPARISON(==, sb_dd_equal(a, b))
SB_DD_COMPARISON(!=, !sb_dd_equal(a, b))
SB_DD_COMPARISON(<, sb_dd_less(a, b))
SB_DD_COMPARISON(>, sb_dd_less(b, a))
SB_DD_COMPARISON(<=, sb_dd_less(a, b) || sb_dd_equal(a, b))
SB_DD_COMPARISON(>=, sb_dd_less(b, a) || sb_dd_equal(a, b))
#undef SB_DD_ARITHMETIC
#undef SB_DD_COMPARISON
#undef SB_DD_OPERATOR

SB_INLINE sb_dd operator-(sb_dd a)
{
    return sb_dd_neg(a);
}

SB_INLINE sb_dd operator+(sb_dd a)
{
    return a;
}

} // extern "C++"
#endif

#endif
