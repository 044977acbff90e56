// The cures that libsamebits offers, in the language of the user's file.
#pragma once

#include "base/arena.h"
#include "report/finding.h"

// SB_IN_CUPY is for CuPy's operations on whole arrays, whose kernels the user has not written.
typedef enum sb_language {
    SB_IN_NUMBA,
    SB_IN_CUPY,
    SB_IN_C,
    SB_IN_FORTRAN,
    SB_IN_CUDA_FORTRAN,
    SB_LANGUAGE_COUNT
} sb_language;

typedef enum sb_library_cure {
    SB_CURE_NONE,
    SB_CURE_UNFUSED,
    SB_CURE_EXACT_SUM,
    SB_CURE_MATH,
    SB_CURE_DOUBLE_DOUBLE
} sb_library_cure;

// NULL if the cure would not help this finding. `line` is the finding's source line, or NULL. Raises.
const char *sb_word_library_cure(sb_arena *arena, const json_t *finding, sb_library_cure cure, sb_language language,
                                 const char *line);
