// The functions that a rewritten kernel calls in place of the card's: each gives what the host's does under
// host_math.c. A function that is added here is used with no other change.
#include <samebits/math.h>

#define SUBSTITUTE(type, name, parameters, ...)                                                                        \
    extern "C" __device__ type substitute_##name parameters                                                            \
    {                                                                                                                  \
        __VA_ARGS__;                                                                                                   \
    }

#define ONE(type, name, count)                                                                                         \
    SUBSTITUTE(type, name, SB_MATH_PARAMETERS_##count(type), return sb_##name SB_MATH_ARGUMENTS_##count)
#define BOTH(name, count) ONE(double, name, count) ONE(float, name##f, count)
SB_MATH_FUNCTIONS(BOTH)

// The host has no rsqrt, so a CPU program writes it out. The last three are exact, unless fast math has compiled them.
#define DERIVED(type, f)                                                                                               \
    SUBSTITUTE(void, sincos##f, (type x, type * sine, type * cosine), *sine = sb_sin##f(x), *cosine = sb_cos##f(x))    \
    SUBSTITUTE(type, exp10##f, (type x), return substitute_pow##f(10, x))                                              \
    SUBSTITUTE(type, powi##f, (type x, int n), return substitute_pow##f(x, (type)n))                                   \
    SUBSTITUTE(type, rsqrt##f, (type x), return sb_div##f(1, sb_sqrt##f(x)))                                           \
    SUBSTITUTE(type, fma##f, (type a, type b, type c), return sb_fma##f(a, b, c))                                      \
    SUBSTITUTE(type, fmod##f, (type x, type y), return fmod##f(x, y))                                                  \
    SUBSTITUTE(type, remainder##f, (type x, type y), return remainder##f(x, y))
DERIVED(double, )
DERIVED(float, f)
