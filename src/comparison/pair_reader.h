// Reads the pairs that the processes of a run kept.
#pragma once

#include "base/arena.h"
#include "comparison/pair.h"

typedef struct sb_kept_pair {
    sb_pair pair;              // has one dimension if only some elements were kept
    uint64_t count, differing; // of all the elements
    const uint64_t *indices;   // of the kept elements; NULL if all were kept
    int process;
    uint64_t serial;
} sb_kept_pair;

typedef SB_LIST(sb_kept_pair) sb_kept_pairs;

// A process makes this file if it had no room for a pair.
#define SB_PAIRS_LOST "pairs-lost"

// In the order in which each process reported them. Raises.
sb_kept_pairs sb_read_pairs(sb_arena *arena, const char *folder);
