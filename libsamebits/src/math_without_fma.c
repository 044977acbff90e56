// The math functions for processors without FMA, where the C library's fma() stands in for the instruction.
#include "math_versions.h"

#include <samebits/math/all.h>

#define DEFINE(name, count) SB_DEFINE_VERSION(name, count, without_fma)
SB_MATH_FUNCTIONS(DEFINE)
