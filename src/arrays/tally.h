// The statistics of a comparison, accumulated pair by pair in bounded memory. Pairs may come in any order.
#pragma once

#include "arrays/distribution.h"
#include "arrays/ulps.h"

typedef struct sb_value_pair {
    double values[2];
    double rests[2]; // what each lacks of a long integer or a double-double
    uint64_t index;  // in the tally's layout; each part of a complex number counts
    double ulps;
    uint64_t lines[2], field; // in text
    double step;              // one unit of the coarser side's last printed digit
} sb_value_pair;

static inline double sb_change_in(const sb_value_pair *pair)
{
    return (pair->values[1] - pair->values[0]) + (pair->rests[1] - pair->rests[0]);
}

// Pairs that no distance describes.
typedef enum sb_oddity {
    SB_NAN_IN_FIRST,
    SB_NAN_IN_SECOND,
    SB_INFINITY,
    SB_OVERFLOW, // asterisks on one side
    SB_SIGNED_ZERO,
    SB_DIFFERENT_NANS, // this alone is no difference
    SB_ODDITY_COUNT
} sb_oddity;

enum { SB_SAMPLE = 1024, SB_WORST = 5, SB_HEAD = 1 << 19, SB_TALLY_BLOCK = 512 };

// Some kind of pair: how many there are, where, and an even sample of them.
typedef struct sb_selection {
    uint64_t count, first, last;
    sb_value_pair *sample;
    uint32_t sampled;
    uint64_t stride, skip;
} sb_selection;

typedef struct sb_tally {
    sb_ruler ruler;
    sb_layout layout; // with no axes and no count while these are unknown
    int parts;        // 2 for complex numbers
    bool sweeps;      // uses sb_sweep_block
    uint64_t compared, beyond;
    uint64_t non_finite;  // NaNs and infinities in both; counted only while no pair is beyond the tolerance
    sb_extremes signs[2]; // SB_ABOVE and SB_BELOW
    struct {
        uint64_t count;
        sb_value_pair first;
    } oddities[SB_ODDITY_COUNT];
    sb_selection differing, large; // a NaN or an infinity against a number is large
    sb_value_pair worst[SB_WORST]; // of those beyond the tolerance, by ulps; unused places have 0 ulps
    sb_value_pair widest;          // by absolute difference
    sb_histogram histogram;
    double *head[2]; // the numbers with the lowest indices
    uint64_t head_size;
    sb_heat_map *map; // NULL unless asked for
} sb_tally;

// `layout` is NULL if the count is unknown; then there can be no map. Raises.
sb_tally *sb_new_tally(sb_arena *arena, sb_ruler ruler, const sb_layout *layout, bool wants_map);

// The pair's `ulps` is set here.
void sb_tally_pair(sb_tally *tally, sb_value_pair *pair);
void sb_tally_overflow(sb_tally *tally, sb_value_pair *pair);

// Up to SB_TALLY_BLOCK pairs with consecutive indices.
void sb_tally_block(sb_tally *tally, uint64_t index, const double *a, const double *b, size_t count);

// The same for numbers that are known to be equal on both sides, and lie past the head.
void sb_tally_equal(sb_tally *tally, const double *values, size_t count);

// Of both signs together.
sb_extremes sb_extremes_of(const sb_tally *tally);
