// The distance between two numbers in units in the last place (ulps), and whether a tolerance covers it: for one pair,
// and vectorized for a block of pairs.
#pragma once

#include "arrays/dtype.h"
#include "base/bits.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

// A pair passes if it is within `ulps`, or within absolute + relative * the larger magnitude.
typedef struct sb_tolerance {
    double ulps, relative, absolute;
} sb_tolerance;

// Counts units in the last place of one format, between doubles. Once multiplied by `scale`, which brings the format's
// least normal number down to a double's, a double's bits are the format's followed by `shift` more.
typedef struct sb_ruler {
    sb_dtype type; // for integers, the unit is 1
    bool is_integer;
    double scale, epsilon;
    int shift;
    double large; // more units than this are more than any likely rounding
    sb_tolerance tolerance;
} sb_ruler;

// In the units of the coarser type.
sb_ruler sb_ruler_for(sb_dtype one, sb_dtype other, sb_tolerance tolerance);

// For numbers that differ, by `absolute`. Part of a unit counts as a whole one. A NaN or an infinity lies beyond every
// double.
static inline double sb_ulps_between(const sb_ruler *ruler, double a, double b, double absolute)
{
    if (ruler->is_integer)
        return absolute;
    if (ruler->type.kind == 'd')
        return ceil(absolute / fmax(exp2(logb(fmax(fabs(a), fabs(b)))) * ruler->epsilon, DBL_TRUE_MIN));
    uint64_t x = sb_bits_of_double(fabs(a) * ruler->scale), y = sb_bits_of_double(fabs(b) * ruler->scale);
    uint64_t distance = !signbit(a) != !signbit(b) ? x + y : x > y ? x - y : y - x;
    distance = (distance + sb_low_bits((unsigned)ruler->shift)) >> ruler->shift;
    return distance ? (double)distance : 1;
}

// Where the difference has overflowed, that of the halves is judged.
static inline bool sb_is_tolerated(const sb_ruler *ruler, double ulps, double a, double b, double absolute)
{
    const sb_tolerance *tolerance = &ruler->tolerance;
    double magnitude = fabs(a) > fabs(b) ? fabs(a) : fabs(b);
    return ulps <= tolerance->ulps ||
           (isinf(absolute) ? fabs(b / 2 - a / 2) <= tolerance->absolute / 2 + tolerance->relative * (magnitude / 2)
                            : absolute <= tolerance->absolute + tolerance->relative * magnitude);
}

static inline double sb_relative_between(double a, double b, double absolute)
{
    double magnitude = fabs(a) > fabs(b) ? fabs(a) : fabs(b);
    return isinf(absolute) ? fabs(b / magnitude - a / magnitude) : absolute / magnitude;
}

// How many differences there are, and the largest by each measure.
typedef struct sb_extremes {
    uint64_t count;
    double ulps, absolute, relative;
} sb_extremes;

static inline sb_extremes sb_merged(sb_extremes a, sb_extremes b)
{
    return (sb_extremes){a.count + b.count, MAX(a.ulps, b.ulps), MAX(a.absolute, b.absolute),
                         MAX(a.relative, b.relative)};
}

enum { SB_ABOVE, SB_BELOW }; // where the second number lies

// Of the pairs in a block whose difference is finite and not zero.
typedef struct sb_sweep {
    sb_extremes signs[2];
    uint64_t large, beyond;
    double worst_beyond; // in units
    bool has_others;     // some other pair differs in its bits
} sb_sweep;

enum { SB_SWEEP_LANES = 4 };

// Needs AVX2, and a count that the lanes divide. Sets each pair's units, or 0 if it is not of those.
sb_sweep sb_sweep_block(const sb_ruler *ruler, const double *a, const double *b, size_t count, double *ulps);
