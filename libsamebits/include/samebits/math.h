// Math functions that are correctly rounded to nearest, and so give the same bits on every CPU and GPU. Special cases
// are C's, but errno is left alone and every NaN is SB_NAN_BITS or SB_NAN_BITSF.
//
// Each has a float version with an `f`: double sb_exp(double), float sb_expf(float), ... sb_atan2(y, x), sb_pow(x, y).
// The host calls libsamebits. Device code needs nothing but this header.
#ifndef SAMEBITS_MATH_H
#define SAMEBITS_MATH_H

#include "arithmetic.h"

// X(name, the number of arguments)
#define SB_MATH_FUNCTIONS(X)                                                                                           \
    X(exp, 1)                                                                                                          \
    X(exp2, 1)                                                                                                         \
    X(expm1, 1)                                                                                                        \
    X(log, 1)                                                                                                          \
    X(log2, 1)                                                                                                         \
    X(log10, 1)                                                                                                        \
    X(log1p, 1)                                                                                                        \
    X(sin, 1)                                                                                                          \
    X(cos, 1)                                                                                                          \
    X(tan, 1)                                                                                                          \
    X(atan, 1)                                                                                                         \
    X(atan2, 2)                                                                                                        \
    X(tanh, 1)                                                                                                         \
    X(pow, 2)

#define SB_MATH_PARAMETERS_1(type) (type first)
#define SB_MATH_PARAMETERS_2(type) (type first, type second)
#define SB_MATH_ARGUMENTS_1 (first)
#define SB_MATH_ARGUMENTS_2 (first, second)

#if defined(__CUDA_ARCH__)
#include "math/all.h"
#define SB_MATH_ONE(type, name, count)                                                                                 \
    SB_INLINE type sb_##name SB_MATH_PARAMETERS_##count(type)                                                          \
    {                                                                                                                  \
        SB_WHOLE(sb_##name, SB_MATH_ARGUMENTS_##count);                                                                \
        return sb_##name##_inline SB_MATH_ARGUMENTS_##count;                                                           \
    }
#elif defined(__CUDACC__)
#define SB_MATH_ONE(type, name, count) SB_API __host__ __device__ type sb_##name SB_MATH_PARAMETERS_##count(type);
#else
#define SB_MATH_ONE(type, name, count)                                                                                 \
    SB_API __attribute__((const, nothrow)) type sb_##name SB_MATH_PARAMETERS_##count(type);
#endif

#define SB_MATH_BOTH(name, count) SB_MATH_ONE(double, name, count) SB_MATH_ONE(float, name##f, count)
SB_MATH_FUNCTIONS(SB_MATH_BOTH)
#undef SB_MATH_BOTH
#undef SB_MATH_ONE

#endif
