// Seeded terms that are hard to total, and their totals by MPFR.
#pragma once

#include <samebits/arrays.h>

sb_uint64 draw(void);

// Of either sign, with an exponent from `low` to `high`.
double draw_between(int low, int high);

// One of several kinds, by `kind` modulo KINDS_OF_TERMS: narrow, wide, cancelling, on a tie, subnormal, not finite, ...
enum { KINDS_OF_TERMS = 12 };
void draw_terms(double *terms, int count, int kind, sb_element type);

// The total of x, or of x * y, rounded once to `type`.
double reference_total(const double *x, const double *y, int count, sb_element type);

#define assert_same_bits(a, b) assert_int_equal(sb_to_bits(a), sb_to_bits(b))
