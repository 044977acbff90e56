// The math functions are compiled twice from one source: for processors with FMA, and for those without.
#pragma once

#include <samebits/math.h>

#define SB_DECLARE_VERSIONS(type, name, count)                                                                         \
    type sb_##name##_with_fma SB_MATH_PARAMETERS_##count(type);                                                        \
    type sb_##name##_without_fma SB_MATH_PARAMETERS_##count(type);
#define SB_DECLARE_BOTH(name, count) SB_DECLARE_VERSIONS(double, name, count) SB_DECLARE_VERSIONS(float, name##f, count)
SB_MATH_FUNCTIONS(SB_DECLARE_BOTH)

#define SB_DEFINE_ONE(type, name, count, version)                                                                      \
    type sb_##name##_##version SB_MATH_PARAMETERS_##count(type)                                                        \
    {                                                                                                                  \
        return sb_##name##_inline SB_MATH_ARGUMENTS_##count;                                                           \
    }
#define SB_DEFINE_VERSION(name, count, version)                                                                        \
    SB_DEFINE_ONE(double, name, count, version) SB_DEFINE_ONE(float, name##f, count, version)
