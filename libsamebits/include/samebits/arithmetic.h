// Arithmetic that no compiler flag changes: each operation here is rounded once, and is never fused with its
// neighbours. Like every header that holds code, it serves C, C++, CUDA (nvcc and NVRTC) and GCC's OpenACC.
#ifndef SAMEBITS_ARITHMETIC_H
#define SAMEBITS_ARITHMETIC_H

#include "twin.h"

// NVRTC has no standard headers.
#ifndef __CUDACC_RTC__
#include <stdbool.h>
#include <stddef.h>
#endif
typedef long long sb_int64;
typedef unsigned long long sb_uint64;
typedef unsigned sb_uint32;

#if defined(__CUDACC_RTC__)
#define SB_INLINE static __device__ __forceinline__
#define SB_MEMBER __device__ __forceinline__
#elif defined(__CUDACC__)
#define SB_INLINE static __host__ __device__ __forceinline__
#define SB_MEMBER __host__ __device__ __forceinline__
#else
#define SB_INLINE static inline __attribute__((always_inline, unused))
#define SB_MEMBER
#endif

// What libsamebits exports.
#ifdef __cplusplus
#define SB_API extern "C" __attribute__((visibility("default")))
#else
#define SB_API __attribute__((visibility("default")))
#endif

#define SB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#if defined(__CUDA_ARCH__)

SB_INLINE sb_uint64 sb_to_bits(double x)
{
    return (sb_uint64)__double_as_longlong(x);
}

SB_INLINE double sb_from_bits(sb_uint64 bits)
{
    return __longlong_as_double((sb_int64)bits);
}

SB_INLINE sb_uint32 sb_to_bitsf(float x)
{
    return __float_as_uint(x);
}

SB_INLINE float sb_from_bitsf(sb_uint32 bits)
{
    return __uint_as_float(bits);
}

#else

// The bytes of `from`, as a `type`.
#define SB_REINTERPRET(name, type, from)                                                                               \
    SB_INLINE type name(from x)                                                                                        \
    {                                                                                                                  \
        type result;                                                                                                   \
        __builtin_memcpy(&result, &x, sizeof result);                                                                  \
        return result;                                                                                                 \
    }
SB_REINTERPRET(sb_to_bits, sb_uint64, double)
SB_REINTERPRET(sb_from_bits, double, sb_uint64)
SB_REINTERPRET(sb_to_bitsf, sb_uint32, float)
SB_REINTERPRET(sb_from_bitsf, float, sb_uint32)
#undef SB_REINTERPRET

#endif

// Processors make different NaNs, so the library's results are always this one.
#define SB_NAN_BITS 0x7ff8000000000000ULL
#define SB_NAN_BITSF 0x7fc00000U
#define SB_INFINITY_BITS 0x7ff0000000000000ULL
#define SB_SIGN_BIT 0x8000000000000000ULL

// By the bits, since -ffast-math assumes that everything is.
SB_INLINE bool sb_is_finite(double x)
{
    return (sb_to_bits(x) & SB_INFINITY_BITS) != SB_INFINITY_BITS;
}

// `x` must not be 0.
SB_INLINE int sb_leading_zeros(sb_uint64 x)
{
#ifdef __CUDA_ARCH__
    return __clzll((sb_int64)x);
#else
    return __builtin_clzll(x);
#endif
}

// sb_add, sb_sub, sb_mul, sb_div, sb_sqrt and sb_fma, and the same for float with an `f`.
#if defined(__CUDA_ARCH__)

// PTX is spelled out because -ftz=true reaches even __fadd_rn.
#define SB_OPERATION(name, type, width, kind, instruction, symbol)                                                     \
    SB_INLINE type name(type a, type b)                                                                                \
    {                                                                                                                  \
        type result;                                                                                                   \
        asm(instruction ".rn." width " %0, %1, %2;" : "=" kind(result) : kind(a), kind(b));                            \
        return result;                                                                                                 \
    }
#define SB_ROOT_AND_FMA(suffix, type, width, kind, letter)                                                             \
    SB_INLINE type sb_sqrt##suffix(type a)                                                                             \
    {                                                                                                                  \
        asm("sqrt.rn." width " %0, %0;" : "+" kind(a));                                                                \
        return a;                                                                                                      \
    }                                                                                                                  \
    SB_INLINE type sb_fma##suffix(type a, type b, type c)                                                              \
    {                                                                                                                  \
        SB_WHOLE(sb_fma##suffix, (a, b, c));                                                                           \
        type result;                                                                                                   \
        asm("fma.rn." width " %0, %1, %2, %3;" : "=" kind(result) : kind(a), kind(b), kind(c));                        \
        return result;                                                                                                 \
    }

#elif defined(_OPENACC) || defined(SB_STRICT_BUILD)

#ifdef _OPENACC
// One text is compiled for both processors, so it can hold no assembly. NVIDIA's assembler fuses the plain sums and
// products that GCC writes, but never a multiply-add with another.
#define SB_add(fma, a, b) fma(a, 1, b)
#define SB_sub(fma, a, b) fma(b, -1, a)
#define SB_mul(fma, a, b) fma(a, b, -0.0F)
#else
// The library's own build neither fuses nor rearranges, and plain operators leave the compiler free to schedule.
#define SB_add(fma, a, b) ((a) + (b))
#define SB_sub(fma, a, b) ((a) - (b))
#define SB_mul(fma, a, b) ((a) * (b))
#endif
#define SB_div(fma, a, b) ((a) / (b))
#define SB_OPERATION(name, type, width, kind, instruction, symbol)
#define SB_IN_C(operation, suffix, type)                                                                               \
    SB_INLINE type sb_##operation##suffix(type a, type b)                                                              \
    {                                                                                                                  \
        return SB_##operation(__builtin_fma##suffix, a, b);                                                            \
    }
#define SB_ROOT_AND_FMA(suffix, type, width, kind, letter)                                                             \
    SB_IN_C(add, suffix, type)                                                                                         \
    SB_IN_C(sub, suffix, type)                                                                                         \
    SB_IN_C(mul, suffix, type)                                                                                         \
    SB_IN_C(div, suffix, type)                                                                                         \
    SB_INLINE type sb_sqrt##suffix(type a)                                                                             \
    {                                                                                                                  \
        return __builtin_sqrt##suffix(a);                                                                              \
    }                                                                                                                  \
    SB_INLINE type sb_fma##suffix(type a, type b, type c)                                                              \
    {                                                                                                                  \
        return __builtin_fma##suffix(a, b, c);                                                                         \
    }

#elif defined(__x86_64__)

// Assembly is what the compiler can neither fuse nor rearrange.
#ifdef __AVX__
#define SB_X86(instruction, a, b) __asm__("v" instruction " %2, %1, %0" : "=x"(a) : "x"(a), "x"(b))
#else
#define SB_X86(instruction, a, b) __asm__(instruction " %1, %0" : "+x"(a) : "x"(b))
#endif
#ifdef __FMA__
#define SB_HAS_FMA 1
#else
#define SB_HAS_FMA __builtin_cpu_supports("fma")
#endif
#define SB_OPERATION(name, type, width, kind, instruction, symbol)                                                     \
    SB_INLINE type name(type a, type b)                                                                                \
    {                                                                                                                  \
        SB_X86(instruction symbol, a, b);                                                                              \
        return a;                                                                                                      \
    }
#define SB_ROOT_AND_FMA(suffix, type, width, kind, letter)                                                             \
    SB_INLINE type sb_sqrt##suffix(type a)                                                                             \
    {                                                                                                                  \
        SB_X86("sqrt" letter, a, a);                                                                                   \
        return a;                                                                                                      \
    }                                                                                                                  \
    SB_INLINE type sb_fma##suffix(type a, type b, type c)                                                              \
    {                                                                                                                  \
        if (SB_UNLIKELY(!SB_HAS_FMA))                                                                                  \
            return __builtin_fma##suffix(a, b, c);                                                                     \
        __asm__ volatile("vfmadd231" letter " %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));                                 \
        return c;                                                                                                      \
    }

#else
#error "samebits supports x86-64 and NVIDIA's GPUs"
#endif

#define SB_OPERATIONS(suffix, type, width, kind, letter)                                                               \
    SB_OPERATION(sb_add##suffix, type, width, kind, "add", letter)                                                     \
    SB_OPERATION(sb_sub##suffix, type, width, kind, "sub", letter)                                                     \
    SB_OPERATION(sb_mul##suffix, type, width, kind, "mul", letter)                                                     \
    SB_OPERATION(sb_div##suffix, type, width, kind, "div", letter)                                                     \
    SB_ROOT_AND_FMA(suffix, type, width, kind, letter)
SB_OPERATIONS(, double, "f64", "d", "sd")
SB_OPERATIONS(f, float, "f32", "f", "ss")

// A float as a double, and the nearest float to a double. Unlike a cast, they keep subnormals under -ftz=true.
SB_INLINE double sb_widen(float x)
{
#ifdef __CUDA_ARCH__
    double wide;
    asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(x));
    return wide;
#else
    return x;
#endif
}

SB_INLINE float sb_narrow(double x)
{
#ifdef __CUDA_ARCH__
    float narrow;
    asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(x));
    return narrow;
#elif defined(_OPENACC)
    return (float)x;
#else
    // GCC 12.2's vectorizer drops a pair of casts to float that are widened again.
    float narrow = (float)x;
    __asm__("" : "+x"(narrow));
    return narrow;
#endif
}

// The bits of the positive float (precision 24, bias 127) or double (53, 1023) nearest to significand * 2^(exponent -
// 63), ties to even. The significand's top bit is set, and so is its lowest if anything was dropped below it.
SB_INLINE sb_uint64 sb_nearest_bits(sb_uint64 significand, int exponent, int precision, int bias)
{
    int field = exponent + bias, dropped = 64 - precision + (field < 1 ? 1 - field : 0);
    if (field > 2 * bias)
        return (sb_uint64)(2 * bias + 1) << (precision - 1);
    if (dropped > 64)
        return 0;
    sb_uint64 kept = dropped == 64 ? 0 : significand >> dropped, rest = significand << (64 - dropped);
    kept += rest > SB_SIGN_BIT - (kept & 1);
    // The leading bit adds one to the field, and a carry out of the rounding another.
    return ((sb_uint64)(field < 1 ? 0 : field - 1) << (precision - 1)) + kept;
}

#endif
