#include "bins.h"

#include <string.h>

enum { NEGATIVE = SB_BINS / 2, LINE = 8 };

// A bin is flushed once it reaches this. The bins of zeros, subnormals, infinities and NaNs always hold it, so that
// each such term takes the slow path.
static const sb_uint64 full = SB_SIGN_BIT;
static const int unusual[] = {0, NEGATIVE - 1, NEGATIVE, SB_BINS - 1};

static void pour(sb_accumulator *total, sb_uint64 bin, sb_uint64 sum)
{
    if (sum)
        sb_digits_add_scaled(sb_accumulator_digits(total, false), bin >= NEGATIVE, sum, (int)(bin % NEGATIVE) - 1075);
}

__attribute__((noinline)) static void overflow(sb_bins *bins, sb_accumulator *total, double term)
{
    sb_uint64 bin = sb_to_bits(term) >> 52;
    sb_accumulator_add(total, term);
    if (bins->totals[bin] != full) {
        pour(total, bin, bins->totals[bin]);
        bins->totals[bin] = 0;
    }
}

static void mark_unusual(sb_bins *bins, sb_uint64 mark)
{
    for (size_t i = 0; i < sizeof unusual / sizeof *unusual; i++)
        bins->totals[unusual[i]] = mark;
}

SB_INLINE void add(sb_bins *bins, sb_accumulator *total, const double *term)
{
    sb_uint64 bits = sb_to_bits(*term), sum = bins->totals[bits >> 52] + ((bits & SB_DIGIT_MASK) | 1ULL << 52);
    if (SB_UNLIKELY(sum >= full))
        overflow(bins, total, *term);
    else
        bins->totals[bits >> 52] = sum;
}

void sb_add_to_bins(sb_bins *bins, sb_accumulator *total, const double *terms, int count, const char *upcoming)
{
    if (!bins->are_in_use) {
        memset(bins->totals, 0, sizeof bins->totals);
        mark_unusual(bins, full);
        bins->are_in_use = true;
    }
    int i = 0;
    for (; i + LINE <= count; i += LINE) {
        __builtin_prefetch(upcoming + i * sizeof *terms);
#pragma GCC unroll 8
        for (int k = 0; k < LINE; k++)
            add(bins, total, terms + i + k);
    }
    for (; i < count; i++)
        add(bins, total, terms + i);
}

void sb_empty_bins(sb_bins *bins, sb_accumulator *total)
{
    if (!bins->are_in_use)
        return;
    mark_unusual(bins, 0);
    for (int bin = 0; bin < SB_BINS; bin++)
        pour(total, bin, bins->totals[bin]);
    bins->are_in_use = false;
}
