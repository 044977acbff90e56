// The limit on what kernels can get from malloc. sb_memory_allocate refuses SB_MEMORY_HEAP beyond it.
#pragma once

#include "engine/memory.h"

enum { SB_DEFAULT_HEAP_BYTES = 8 << 20 };

typedef struct sb_heap {
    size_t limit;
    size_t used;       // the least that a card would need for the live allocations
    size_t at_most;    // what it might need, with its overheads and the gaps that it leaves
    size_t given;      // `at_most` for all that malloc has ever returned, freed or not
    uint64_t failures; // of malloc, for want of room
} sb_heap;

sb_heap *sb_memory_heap(sb_memory *memory);
