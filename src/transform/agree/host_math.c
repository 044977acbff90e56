// When preloaded, this replaces libm's functions by the correctly rounded ones. Its symbols have no version, so they
// override every version of glibc's.
#include <errno.h>
#include <samebits/math.h>

#define EXPORTED __attribute__((visibility("default")))

// Sets errno as libm does, except on underflow.
static double with_errno(double result, double first, double second)
{
    if (SB_UNLIKELY(!sb_is_finite(result)) && !__builtin_isnan(first) && !__builtin_isnan(second)) {
        if (__builtin_isnan(result))
            errno = EDOM;
        else if (sb_is_finite(first) && sb_is_finite(second))
            errno = ERANGE;
    }
    return result;
}

#define OPERANDS_1 first, 0
#define OPERANDS_2 first, second

// The pragma makes GCC emit libmvec's vector variants too, which vectorised loops call (gfortran's even without
// -ffast-math). Programs built with -ffast-math before glibc 2.31 call the names that end in _finite.
#define ONE(type, name, count, ...)                                                                                    \
    _Pragma("omp declare simd notinbranch") EXPORTED type name SB_MATH_PARAMETERS_##count(type)                        \
    {                                                                                                                  \
        return (type)with_errno(__VA_ARGS__, OPERANDS_##count);                                                        \
    }                                                                                                                  \
    EXPORTED type __##name##_finite SB_MATH_PARAMETERS_##count(type) __attribute__((alias(#name)));
#define BOTH(name, count)                                                                                              \
    ONE(double, name, count, sb_##name SB_MATH_ARGUMENTS_##count)                                                      \
    ONE(float, name##f, count, sb_##name##f SB_MATH_ARGUMENTS_##count)
SB_MATH_FUNCTIONS(BOTH)

// Compilers turn pow(10, x) into exp10, and a sine with a cosine into sincos.
#define DERIVED(type, f)                                                                                               \
    ONE(type, exp10##f, 1, sb_pow##f(10, first))                                                                       \
    EXPORTED void sincos##f(type x, type *sine, type *cosine)                                                          \
    {                                                                                                                  \
        *sine = sin##f(x);                                                                                             \
        *cosine = cos##f(x);                                                                                           \
    }
DERIVED(double, )
DERIVED(float, f)
