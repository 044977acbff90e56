// What the math functions share: how their tables and rare paths are declared, and numbers taken apart by their bits.
//
// The rare paths serve both formats. They take and return bits, of a float if `single` is set and else of a double, and
// never compute with a subnormal number, so that flushing to zero does not reach them.
#ifndef SAMEBITS_MATH_SUPPORT_H
#define SAMEBITS_MATH_SUPPORT_H

#include "../dd.h"

// SB_RARE begins a function that is never inlined. It must not return a struct, or GCC 12 crashes in offloading it.
#define SB_PRAGMA(text) _Pragma(#text)
#if defined(__CUDACC__)
#define SB_RARE static __device__ __noinline__
#define SB_ROLLED SB_PRAGMA(unroll 1)
#define SB_UNROLLED SB_PRAGMA(unroll)
#elif defined(_OPENACC)
#define SB_RARE SB_PRAGMA(acc routine seq) static __attribute__((noinline))
#define SB_ROLLED
#define SB_UNROLLED SB_PRAGMA(GCC unroll 16)
#else
#define SB_RARE static __attribute__((noinline))
#define SB_ROLLED
#define SB_UNROLLED SB_PRAGMA(GCC unroll 16)
#endif

// SB_TABLE(type, name, values...) defines name(), the table's address. As a function's own static, a table is compiled
// only where it is used, and CUDA's host code need not know of it.
#ifdef _OPENACC
#define SB_TABLE(type, name, ...)                                                                                      \
    static const type name##_values[] = {__VA_ARGS__};                                                                 \
    SB_PRAGMA(acc declare copyin(name##_values))                                                                       \
    SB_INLINE const type *name(void)                                                                                   \
    {                                                                                                                  \
        return name##_values;                                                                                          \
    }
#else
#define SB_TABLE(type, name, ...)                                                                                      \
    SB_INLINE const type *name(void)                                                                                   \
    {                                                                                                                  \
        static const type values[] __attribute__((aligned(128))) = {__VA_ARGS__};                                      \
        return values;                                                                                                 \
    }
#endif

#define SB_FRACTION_BITS 0x000fffffffffffffULL

// The bits of 2^exponent, which is a normal double.
#define SB_POWER_BITS(exponent) ((sb_uint64)(1023 + (exponent)) << 52)

SB_INLINE double sb_power_of_two(int exponent)
{
    return sb_from_bits(SB_POWER_BITS(exponent));
}

SB_INLINE sb_uint64 sb_magnitude_bits(double x)
{
    return sb_to_bits(x) & ~SB_SIGN_BIT;
}

SB_INLINE double sb_magnitude(double x)
{
#ifdef __CUDA_ARCH__
    return fabs(x); // NVRTC lacks the builtin
#else
    return __builtin_fabs(x);
#endif
}

SB_INLINE bool sb_is_negative(double x)
{
    return (sb_int64)sb_to_bits(x) < 0;
}

// A magnitude of significand * 2^(exponent - 52), where the significand's highest bit is bit 52.
typedef struct sb_unpacked {
    sb_uint64 significand;
    int exponent;
} sb_unpacked;

// `x` is finite, and not 0.
SB_INLINE sb_unpacked sb_unpack(double x)
{
    sb_uint64 bits = sb_magnitude_bits(x);
    sb_unpacked result = {(bits & SB_FRACTION_BITS) | (SB_FRACTION_BITS + 1), (int)(bits >> 52) - 1023};
    if (bits <= SB_FRACTION_BITS) {
        int shift = sb_leading_zeros(bits) - 11;
        result.significand = bits << shift;
        result.exponent = -1022 - shift;
    }
    return result;
}

// The significand, from 1 up to 2, times 2^exponent.
SB_INLINE double sb_repack(sb_unpacked x, int exponent)
{
    return sb_from_bits(SB_POWER_BITS(exponent) | (x.significand & SB_FRACTION_BITS));
}

SB_INLINE double sb_argument(sb_uint64 bits, bool single)
{
    if (!single)
        return sb_from_bits(bits);
    if (bits & 0x7f800000)
        return sb_widen(sb_from_bitsf((sb_uint32)bits));
    return sb_from_bits(sb_to_bits(sb_mul((int)(bits & 0x7fffff), sb_power_of_two(-149))) | bits >> 31 << 63);
}

SB_INLINE sb_uint64 sb_sign_result(bool negative, bool single)
{
    return (sb_uint64)negative << (single ? 31 : 63);
}

SB_INLINE sb_uint64 sb_nan_result(bool single)
{
    return single ? SB_NAN_BITSF : SB_NAN_BITS;
}

SB_INLINE sb_uint64 sb_infinite_result(bool single)
{
    return single ? 0x7f800000 : SB_INFINITY_BITS;
}

// `value` is a normal number in both formats.
SB_INLINE sb_uint64 sb_result(double value, bool single)
{
    return single ? sb_to_bitsf(sb_narrow(value)) : sb_to_bits(value);
}

// As sb_nearest_bits.
SB_INLINE sb_uint64 sb_nearest_result(sb_uint64 significand, int exponent, bool single)
{
    return sb_nearest_bits(significand, exponent, single ? 24 : 53, single ? 127 : 1023);
}

// Adding this to a number below 2^51 rounds it to an integer, which the sum's low bits then hold.
#define SB_SHIFTER 6755399441055744.0

SB_INLINE double sb_nearest_integer(double x)
{
    return sb_sub(sb_add(x, SB_SHIFTER), SB_SHIFTER);
}

// Negates `x` if the lowest bit of `odd` is set.
SB_INLINE double sb_flip(double x, sb_uint32 odd)
{
    return sb_from_bits(sb_to_bits(x) ^ (sb_uint64)odd << 63);
}

// The members of the families.
enum { SB_EXP, SB_EXP2, SB_EXPM1, SB_TANH };
enum { SB_LOG, SB_LOG2, SB_LOG10, SB_LOG1P };
enum { SB_SIN, SB_COS, SB_TAN };

#endif
