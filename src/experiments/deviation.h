// How far two versions of the same memory are apart, and that in words and pictures for the report.
#pragma once

#include "arrays/distribution.h"
#include "engine/engine.h"
#include "report/finding.h"
#include "semantics/intrinsics.h"

// Besides PTX's types and composite ones, a span may hold floats that printf was given as doubles.
#define SB_TYPE_WIDENED ((sb_type)SB_TYPE_COUNT)

// Elements of one type in an allocation.
typedef struct sb_span {
    const sb_allocation *allocation;
    sb_type type;
    size_t offset, size;
} sb_span;

// All zeros is no gap. Two NaNs count as equal, and zeros of opposite signs are counted apart.
typedef struct sb_gap {
    uint64_t compared, differing;
    uint64_t opposite_zeros;
    double weight; // the sum of log2(1 + ulps)
    sb_histogram histogram;
    bool jumps; // some difference is too large to be the rounding of values of its array's size
    double most_relative, most_absolute;
    // The element that differs by most units in the last place; failing that, the first of the opposite zeros.
    sb_span span;
    size_t offset;
    double ulps;
} sb_gap;

static inline bool sb_gap_shows(const sb_gap *gap)
{
    return gap->differing || gap->opposite_zeros;
}

// Adds a span's differences to `gap`. `one` and `other` are the bytes of the whole allocation.
void sb_measure_gap(sb_gap *gap, sb_span span, const uint8_t *one, const uint8_t *other);

bool sb_is_floating(sb_type type);
size_t sb_bytes_of(sb_type type);
double sb_element_value(const uint8_t *bytes, sb_type type);

// The distance between neighbouring numbers of a type, next to 1.
double sb_epsilon_of(sb_type type);

// The rest raise. This is an element as an example shows it.
sb_value sb_example_value(const char *key, const char *label, const uint8_t *bytes, sb_type type);
sb_value sb_example_real(const char *key, const char *label, double value, sb_type type);

// "3 of 512 values differ, by up to 2 units in the last place (2e-07 of the value)"
const char *sb_gap_words(sb_arena *arena, const sb_gap *gap);

// Whether it is harmless, and what tolerance a test needs: whole sentences.
const char *sb_gap_verdict(sb_arena *arena, const sb_gap *gap);

// A new object for sb_finding.details: the sizes, the histogram and a heat map of gap->span. NULL when out of memory.
json_t *sb_gap_details(const sb_gap *gap, const char *array, const uint8_t *one, const uint8_t *other);
