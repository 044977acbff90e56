// Handlers that run all 32 lanes in AVX2 and FMA code. Each covers the ordinary values of a common form, and hands a
// step with any other (a NaN, a subnormal to flush, a cast out of range, an address outside its window) to the scalar
// path, so the bits are the same without them.
#pragma once

#include "engine/code.h"

static inline bool sb_has_vector_unit(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

// These need the vector unit. They return NULL for a step that has no vector form.
sb_handler *sb_vector_form(const sb_step *step);
sb_handler *sb_vector_access(const sb_step *step);
sb_merge sb_vector_merge;
