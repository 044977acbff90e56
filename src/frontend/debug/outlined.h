// Reads an OpenACC or OpenMP region's names and arrays off the host function that GCC outlines it into. That function
// takes the same table of addresses as the kernel, so its debugging information also describes the device's table.
#pragma once

#include "base/arena.h"
#include "engine/memory.h"

// The live allocation that holds a device address, or NULL.
typedef const sb_allocation *sb_allocation_finder(uint64_t address);

// A region, as libgomp was handed it.
typedef struct sb_outlined {
    void (*function)(void *table);
    size_t count; // of the table's entries
    const size_t *sizes;
    const unsigned short *kinds;
    void *const *addresses; // on the host
} sb_outlined;

typedef struct sb_region_words {
    char name[128]; // "gradients (line 35)"; empty without debugging information
    bool is_fortran;
    size_t array_count;
} sb_region_words;

// Fills up to `room` of `arrays` from the table at the device address `table`. Never raises.
sb_region_words sb_read_outlined(sb_allocation_finder *find, const sb_outlined *region, uint64_t table,
                                 sb_array_view *arrays, size_t room);
