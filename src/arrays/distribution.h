// How differences are distributed: by size in a histogram, and by place in a heat map. Both count in ulps.
#pragma once

#include "arrays/layout.h"
#include "base/bits.h"

enum { SB_BINS = 65, SB_HISTOGRAM_LANES = 4, SB_MAP_SIDE = 64 };

// All zeros is empty. Consecutive elements may use different lanes, so that their increments do not wait for each
// other.
typedef struct sb_histogram {
    uint64_t lanes[SB_HISTOGRAM_LANES][SB_BINS + 1]; // the first bin of each is for no difference
} sb_histogram;

static inline void sb_add_to_histogram(sb_histogram *histogram, size_t lane, double ulps, uint64_t count)
{
    enum { EXPONENT_OF_HALF = 1022 };
    uint64_t bin = (sb_bits_of_double(ulps > 0.5 ? ulps : 0.5) >> 52) - EXPONENT_OF_HALF;
    histogram->lanes[lane][bin < SB_BINS ? bin : SB_BINS] += count;
}

// How many differ by at least 2^bin ulps, and by less than twice that.
uint64_t sb_bin_count(const sb_histogram *histogram, int bin);

// The array is seen as a matrix of `down` by `across` elements, which is scaled down to `rows` by `columns` cells.
typedef struct sb_heat_map {
    uint64_t down, across, rows, columns;
    bool is_column_major;
    double cells[SB_MAP_SIDE * SB_MAP_SIDE]; // the largest difference in each
} sb_heat_map;

// Sizes a zeroed map for an array that is not empty.
void sb_plan_heat_map(sb_heat_map *map, const sb_layout *layout);

// `position` counts elements in the order in which they are stored.
void sb_add_to_heat_map(sb_heat_map *map, uint64_t position, double ulps);
