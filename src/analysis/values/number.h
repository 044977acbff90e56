// A number known to more digits than the program keeps, with a bound on its error: double-double, and optionally MPFR.
#pragma once

#include "base/bits.h"
#include "ptx/form.h"
#include "semantics/host_math.h"

#include <math.h>
#include <stddef.h>

typedef struct sb_wide_number sb_wide_number;

typedef struct sb_number {
    double high, low; // their sum, with `high` the nearest double
    double bound;     // on its distance from the true value; on that of `wide`, if there is one
    double drift;     // how far the true value moves when the program's inputs are perturbed
    const sb_wide_number *wide;
    bool negates_wide;
} sb_number;

// A double that rounds to any coarser grid, a float's or the integers', as the number itself would.
static inline double sb_number_sticky(const sb_number *number)
{
    uint64_t bits = sb_bits_of_double(number->high), inexact = (number->low != 0) & ~bits & 1;
    return sb_double_of_bits((number->low > 0) == (number->high > 0) ? bits + inexact : bits - inexact);
}

static inline sb_number sb_number_negated(sb_number x)
{
    return (sb_number){-x.high, -x.low, x.bound, -x.drift, x.wide, !x.negates_wide};
}
