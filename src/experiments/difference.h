// Measures the difference between two versions of the same memory, and describes it for the report.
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

// All zeros means no difference. Two NaNs count as equal, and zeros of opposite signs are counted separately.
typedef struct sb_difference {
    uint64_t compared, differing;
    uint64_t opposite_zeros;
    double weight; // the sum of log2(1 + ulps)
    sb_histogram histogram;
    bool jumps; // some element differs by more than the rounding of the array's largest values
    double most_relative, most_absolute;
    // The element that differs by most units in the last place; failing that, the first of the opposite zeros.
    sb_span span;
    size_t offset;
    double ulps;
} sb_difference;

static inline bool sb_differs(const sb_difference *difference)
{
    return difference->differing || difference->opposite_zeros;
}

// Adds a span's differences to `difference`. `one` and `other` are the bytes of the whole allocation.
void sb_measure_difference(sb_difference *difference, sb_span span, const uint8_t *one, const uint8_t *other);

bool sb_is_floating(sb_type type);
size_t sb_bytes_of(sb_type type);
double sb_element_value(const uint8_t *bytes, sb_type type);

// The distance between neighbouring numbers of a type, next to 1.
double sb_epsilon_of(sb_type type);

// The functions below raise. These two turn an element into a value of a finding's example.
sb_value sb_example_value(const char *key, const char *label, const uint8_t *bytes, sb_type type);
sb_value sb_example_real(const char *key, const char *label, double value, sb_type type);

// "3 of 512 values differ, by up to 2 units in the last place (2e-07 of the value)"
const char *sb_difference_words(sb_arena *arena, const sb_difference *difference);

// Whether it is harmless, and what tolerance a test needs: whole sentences.
const char *sb_difference_verdict(sb_arena *arena, const sb_difference *difference);

// A new object for sb_finding.details: the sizes, the histogram and a heat map of its span. NULL when out of memory.
json_t *sb_difference_details(const sb_difference *difference, const char *array, const uint8_t *one,
                              const uint8_t *other);
