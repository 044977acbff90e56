// The GPU's copy of the procedures of samebits.f90. Compile it with the program; without -fopenacc it is empty.
#ifdef _OPENACC

// These options override the program's own.
#pragma GCC optimize("O2", "no-fast-math")

#include <samebits/math/all.h>

#define SB_PROCEDURE _Pragma("acc routine seq nohost") SB_CALLED
#define SB_MATH_NAME(name) sb_##name##_inline
#include "procedures.h"

#endif
