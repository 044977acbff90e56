// The elements in which a pair differs, sorted by value, so that they can be recognised in another array whatever the
// program has done to their order.
#pragma once

#include "base/arena.h"
#include "comparison/pair.h"

typedef struct sb_differing {
    double gpu, cpu;
    uint64_t index;
} sb_differing;

typedef struct sb_differences {
    sb_differing *elements;
    size_t count;
} sb_differences;

// Raises.
sb_differences sb_differences_of(sb_arena *arena, const sb_pair *pair);

// The first element with these values, or `count` if there is none. `cpu` may be NULL, for any.
size_t sb_find_differing(sb_differences differences, double gpu, const double *cpu);

bool sb_has_same_values(const sb_pair *one, const sb_pair *other);

// Whether every difference of `part` is one of `whole` too. Raises.
bool sb_is_part_of(const sb_pair *part, const sb_pair *whole);

// Whether the two sides hold the same values, in whatever order.
bool sb_is_permutation(const sb_pair *pair);
