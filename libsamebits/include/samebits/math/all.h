// Defines every math function as a static one, sb_exp_inline, sb_expf_inline and so on, for whatever processor is being
// compiled for. Programs include <samebits/math.h> instead.
#ifndef SAMEBITS_MATH_ALL_H
#define SAMEBITS_MATH_ALL_H

#include "arctangent.h"
#include "exponential.h"
#include "logarithm.h"
#include "power.h"
#include "trigonometric.h"

#endif
