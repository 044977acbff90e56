// The math library's functions as single operations. SB_OP_MATH means the host's libm, in f32 or f64.
#pragma once

typedef enum sb_math_function {
#define SB_MATH(name, ...) SB_MATH_##name,
#include "semantics/math.def"
#undef SB_MATH
    SB_MATH_COUNT
} sb_math_function;

const char *sb_math_name(sb_math_function function);
unsigned sb_math_arity(sb_math_function function);
