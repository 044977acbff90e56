// Device memory: the allocations behind the addresses that kernels use. A kernel reaches nothing else.
#pragma once

#include "base/error.h"
#include "base/place.h"
#include "ptx/form.h"

#include <stddef.h>

typedef enum sb_memory_kind {
    SB_MEMORY_DEVICE,   // its address means nothing to the host, as on a card
    SB_MEMORY_VARIABLE, // a module's global or constant variable
    SB_MEMORY_HEAP,     // from malloc in a kernel
    SB_MEMORY_MANAGED,  // this and the rest have the same address on the host, which may write them unseen
    SB_MEMORY_PINNED,
    SB_MEMORY_REGISTERED, // the program's own memory, lent to the device
} sb_memory_kind;

enum { SB_MOST_DIMENSIONS = 8 };

// How the program sees some memory: a Numba array, or what a pointer argument points to.
typedef struct sb_array_view {
    char name[64]; // empty if unknown
    uint64_t address;
    sb_type type;                                                   // SB_TYPE_NONE if unknown, or a record
    uint32_t element_size;                                          // 0 if unknown
    uint32_t dimensions;                                            // 0 for a bare pointer, whose extent is unknown
    int64_t shape[SB_MOST_DIMENSIONS], strides[SB_MOST_DIMENSIONS]; // strides in bytes
    bool is_fortran; // so its subscripts start at `lower`, or at 1 if it has no dimensions
    int64_t lower[SB_MOST_DIMENSIONS];
    uint64_t extent; // in bytes, for one of several arrays that were packed into an allocation; else 0
} sb_array_view;

typedef struct sb_allocation {
    uint64_t address;
    size_t size;
    uint8_t *bytes; // NULL once freed
    sb_memory_kind kind;
    bool is_constant; // a variable in constant memory
    uint32_t index;   // small, and reused only after the memory has forgotten a freed allocation: for side tables
    uint64_t serial;  // never reused
    sb_place allocated_at, freed_at;
    sb_array_view array;  // as a launch last saw it
    sb_array_view *parts; // the arrays with an extent that launches have seen in it; from malloc
    uint32_t part_count;
    const struct sb_printout *printout; // set if it is not the program's, but holds the values that a launch prints
} sb_allocation;

typedef struct sb_memory sb_memory;

sb_memory *sb_memory_new(void);
void sb_memory_delete(sb_memory *memory);

// Zeroed memory, or NULL if there is none. `lent` is the host's memory for SB_MEMORY_REGISTERED, else NULL.
sb_allocation *sb_memory_allocate(sb_memory *memory, sb_memory_kind kind, size_t size, void *lent);

// The same at an address that is given, such as a real card's, with contents of its own whatever its kind. NULL also if
// a live allocation is in the way.
sb_allocation *sb_memory_place(sb_memory *memory, sb_memory_kind kind, uint64_t address, size_t size);

// The last few thousand freed allocations are remembered, to name a use after free.
void sb_memory_free(sb_memory *memory, sb_allocation *allocation);

// The live allocation that holds `address`, or NULL.
sb_allocation *sb_memory_find(sb_memory *memory, uint64_t address);

// The allocation, live or freed, that holds `address` or that it misses by less than the gap between two; or NULL.
sb_allocation *sb_memory_nearest(sb_memory *memory, uint64_t address);

// The allocation with this index, live or freed; NULL past the last.
sb_allocation *sb_memory_at(sb_memory *memory, uint32_t index);

static inline bool sb_host_can_write(const sb_allocation *allocation)
{
    return allocation->kind >= SB_MEMORY_MANAGED;
}

// Zeroed, aligned host memory for contents or a copy of them, or NULL; and its release, which needs the same size.
uint8_t *sb_memory_obtain(size_t size);
void sb_memory_release(uint8_t *bytes, size_t size);

// The limit on what kernels can get from malloc. sb_memory_allocate refuses SB_MEMORY_HEAP beyond it.
enum { SB_DEFAULT_HEAP_BYTES = 8 << 20 };

typedef struct sb_heap {
    size_t limit;
    size_t used;       // the least that a card would need for the live allocations
    size_t at_most;    // what it might need, with its overheads and the gaps that it leaves
    size_t given;      // `at_most` for all that malloc has ever returned, freed or not
    uint64_t failures; // of malloc, for want of room
} sb_heap;

sb_heap *sb_memory_heap(sb_memory *memory);
