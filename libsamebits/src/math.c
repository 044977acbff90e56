// Binds each exported math function to its version for this processor, once, as the program is loaded.
#include "math_versions.h"

// The loader calls a chooser before any constructor, a sanitizer's among them.
#define CHOOSE_ONE(type, name, count)                                                                                  \
    __attribute__((used, no_sanitize("address", "undefined"))) static __typeof__(sb_##name##_with_fma) *choose_##name( \
        void)                                                                                                          \
    {                                                                                                                  \
        __builtin_cpu_init();                                                                                          \
        return __builtin_cpu_supports("fma") ? sb_##name##_with_fma : sb_##name##_without_fma;                         \
    }                                                                                                                  \
    type sb_##name SB_MATH_PARAMETERS_##count(type) __attribute__((ifunc("choose_" #name)));
#define CHOOSE(name, count) CHOOSE_ONE(double, name, count) CHOOSE_ONE(float, name##f, count)
SB_MATH_FUNCTIONS(CHOOSE)
