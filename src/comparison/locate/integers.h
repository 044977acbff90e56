// Compares the integers that the kernels store with the CPU code's. One integer says little, since any program has most
// small ones, so this compares all that a line stores with all that a CPU site gives, in any order.
#pragma once

#include "comparison/locate/match.h"

typedef struct sb_integer_parting {
    uint32_t store;                 // the line's first; 0 if every line agrees or has no counterpart
    const sb_cpu_operation *record; // the first of a CPU site that gives as many integers, but others
} sb_integer_parting;

// The earliest such line. Raises.
sb_integer_parting sb_find_integer_parting(sb_arena *arena, const sb_matches *matches);
