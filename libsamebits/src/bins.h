// For long runs of terms that lie too far apart for block.h: a total of the significands of each sign and exponent, in
// the manner of Neal's superaccumulator (2015).
#pragma once

#include <samebits/accumulator.h>

enum { SB_BINS = 1 << 12 };

// Only `are_in_use` needs a value to begin with.
typedef struct sb_bins {
    bool are_in_use;
    sb_uint64 totals[SB_BINS];
} sb_bins;

// Terms that the bins cannot take go straight to `total`. `upcoming` is as long as the terms, and is prefetched.
void sb_add_to_bins(sb_bins *bins, sb_accumulator *total, const double *terms, int count, const char *upcoming);

void sb_empty_bins(sb_bins *bins, sb_accumulator *total);
