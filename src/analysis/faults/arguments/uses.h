// What a kernel does with a parameter, or with the values that it loads and stores. These look at the code alone, and
// raise.
#pragma once

#include "engine/engine.h"

// A value that is only moved or stored has none of these.
typedef enum sb_use {
    SB_USE_REAL = 1,    // in floating-point arithmetic of its own width
    SB_USE_INTEGER = 2, // in integer arithmetic or a comparison
    SB_USE_SCALED = 4,  // and more: multiplied, divided or converted, as a float's bits never are
    SB_USE_BITS = 8,    // masked, shifted or split
    SB_USE_ADDRESS = 16,
} sb_use;

typedef struct sb_parameter_use {
    const sb_instruction *first; // the first that takes its value; NULL if the kernel never loads it
    unsigned uses;
} sb_parameter_use;

sb_parameter_use sb_use_of_parameter(sb_arena *scratch, const sb_function *kernel, uint32_t index);

// What becomes of the value that a step loads, or how the one that it stores was made.
unsigned sb_use_of_access(sb_arena *scratch, const sb_step *step);

// The slice of the registers that are computed from a parameter.
const bool *sb_slice_of_parameter(sb_arena *scratch, const sb_function *kernel, uint32_t index);
