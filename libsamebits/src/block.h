// The exact total of a block of doubles that fits the first-level cache, in AVX2 code.
#pragma once

#include <samebits/digits.h>

// A block's length is a multiple of SB_BLOCK_STEP; zeros can fill it up.
enum { SB_BLOCK = 1024, SB_BLOCK_STEP = 8, SB_MOST_SLICES = 6 };

typedef struct sb_block_total {
    int slices, lowest; // as an sb_digits's count and lowest
    sb_int64 words[SB_MOST_SLICES + 1];
} sb_block_total;

// Whether this processor can run the functions below.
bool sb_has_vectors(void);

// Each term has at most `precision` significant bits. `upcoming` is as long as the block, and is prefetched.
// Gives no slices if all terms are zero. Fails if any is not finite, or if they lie too far apart or near the range's
// ends.
bool sb_total_block(sb_block_total *total, const double *terms, int count, int precision, const void *upcoming);

// x * y is exactly high + low. Fails if a product is not finite, or if its low part may have underflowed.
bool sb_split_products(double *high, double *low, const double *x, const double *y, int count);
