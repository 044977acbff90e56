// Variables with no starting value, as the compilers leave them: `float sum;` is a register that is read before it is
// set, and a Numba local array is one that only the compiler has cleared.
#pragma once

#include "engine/engine.h"

typedef struct sb_unset {
    const sb_function *function;
    sb_slot slot;
    sb_place place; // of the first such read
} sb_unset;

// A called function's local memory, as it lies in the function's frame.
typedef struct sb_unset_array {
    const sb_function *function;
    uint64_t offset, size;
} sb_unset_array;

typedef struct sb_unsets {
    SB_LIST(sb_unset) registers;
    SB_LIST(sb_unset_array) arrays;
    bool has_calls; // some of those are not the kernel's
    bool too_large; // a function of the user's was not searched
} sb_unsets;

// Only reads in the user's own code count, since libraries leave registers unset on purpose.
sb_unsets sb_find_unset(sb_arena *arena, const sb_program *program);

// Whether a store of zeros to local memory is Numba's own. Its manual says that a local array starts uninitialized, but
// its compiler clears every stack variable once, at the line that opens the kernel.
bool sb_is_numba_fill(const sb_step *store);
