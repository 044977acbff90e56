// The separate arrays within a function's local memory. The compilers declare them all as one variable, but reach each
// by adding its offset to the frame's register.
#pragma once

#include "engine/engine.h"

typedef struct sb_frame_array {
    uint64_t start;
    bool *derived; // by register: whether it is computed from the array's address
} sb_frame_array;

// All zeros is a start.
typedef struct sb_frame_arrays {
    const sb_function *function; // the latest that was asked about
    SB_LIST(sb_frame_array) found;
} sb_frame_arrays;

// Narrows the placement of a function's local variable to the array that `step` indexes, where that is plain.
const sb_placement *sb_narrow_placement(sb_frame_arrays *arrays, sb_arena *arena, const sb_placement *whole,
                                        const sb_step *step);

// The slot that holds where the running function's frame starts, in a program that makes calls.
sb_slot sb_frame_pointer(const sb_program *program);
