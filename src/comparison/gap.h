// The distance between a GPU value and its CPU value.
#pragma once

#include <math.h>

// Two NaNs agree, as do zeros of either sign. A NaN is infinitely far from any number.
static inline double sb_gap(double one, double other)
{
    return one == other || (isnan(one) && isnan(other)) ? 0 : isnan(one - other) ? INFINITY : fabs(one - other);
}
