// Looks for one side of a pair in a buffer: whether the buffer holds that side's values where the two sides differ.
#pragma once

#include "comparison/pair.h"

#include <stdbool.h>
#include <stddef.h>

enum { SB_MOST_SAMPLES = 32 };

// Two sides that differ by more than rounding would explain.
typedef struct sb_mismatch {
    const double *wanted, *other;
    uint64_t count, differing;
    uint64_t samples[SB_MOST_SAMPLES]; // elements that differ, spread over them all
    unsigned sample_count;
    double scale, tolerance; // the wanted side's typical magnitude, and the relative error that a match may have
} sb_mismatch;

// The CPU's side is the wanted one. `differing` is 0 if the sides agree.
sb_mismatch sb_mismatch_of(const sb_pair *pair);

// For looking for the very values of a pair's GPU side, whether or not the CPU's differ.
sb_mismatch sb_gpu_side_of(const sb_pair *pair);

// Makes the other side the wanted one.
sb_mismatch sb_mismatch_reversed(sb_mismatch mismatch);

// Keeps the samples at which the wanted side is finite and not zero. Unrelated arrays share the other values.
sb_mismatch sb_mismatch_informative(sb_mismatch mismatch);

// These speak of the elements that differ: whether the other side is all zeros, or nowhere near the wanted one; and
// whether the wanted side is all whole numbers, which turn up by chance.
bool sb_other_is_zero(const sb_mismatch *mismatch);
bool sb_other_is_unrelated(const sb_mismatch *mismatch);
bool sb_wanted_is_whole(const sb_mismatch *mismatch);

// Whether the buffer holds the wanted side, as reals or integers of `element_size` bytes. A scalar may also be a total
// or an extreme of the buffer. `offset` gets the last place of an element that differs.
bool sb_buffer_holds(const sb_mismatch *mismatch, const uint8_t *bytes, size_t size, unsigned element_size,
                     size_t *offset);
