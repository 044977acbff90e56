// The distance between a GPU value and its CPU value.
#pragma once

#include <math.h>

// Two NaNs agree, as do zeros of either sign. A NaN is infinitely far from any number.
static inline double sb_gap(double one, double other)
{
    return one == other || (isnan(one) && isnan(other)) ? 0 : isnan(one - other) ? INFINITY : fabs(one - other);
}

// From 0, for equal values, to 1.
static inline double sb_remoteness(double gpu, double cpu)
{
    double gap = sb_gap(gpu, cpu);
    return gap == 0 ? 0 : fmin(1, gap / (fabs(gpu) + fabs(cpu)));
}
