// The math functions for processors with FMA. CMakeLists.txt adds -mfma.
#include "math_versions.h"

#include <samebits/math/all.h>

#define DEFINE(name, count) SB_DEFINE_VERSION(name, count, with_fma)
SB_MATH_FUNCTIONS(DEFINE)
