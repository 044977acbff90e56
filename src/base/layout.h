// How a saved array lies in its file: the type of its elements, its shape and its order.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef struct sb_dtype {
    // As in NumPy: b, i, u, f or c; S or U for strings; V, which is how NumPy saves it, for bfloat16. Besides those, d
    // for double-double, and 0 for none.
    char kind;
    uint32_t size; // in bytes, with both parts of a complex number
    bool is_big_endian;
} sb_dtype;

enum { SB_MOST_SAVED_AXES = 64 };

typedef struct sb_layout {
    sb_dtype type;
    bool is_column_major;
    int axes;
    uint64_t shape[SB_MOST_SAVED_AXES], count;
} sb_layout;

// From NumPy's codes and names, or C's and Fortran's: "<f8", "float32", "double", "real*8". Of kind 0 if unknown.
sb_dtype sb_dtype_named(const char *name);
const char *sb_dtype_name(sb_dtype type);

// Appends an axis to a layout whose count began at 1. False if there are too many axes or elements.
bool sb_add_axis(sb_layout *layout, uint64_t extent);

// "(3, 4)"
const char *sb_shape_words(sb_arena *arena, const sb_layout *layout);

// Where element `index` of the row-major order lies in the column-major one.
uint64_t sb_column_major_position(const sb_layout *layout, uint64_t index);

// The same elements in the same places, seen with the axes reversed.
sb_layout sb_transposed(const sb_layout *layout);

// Reverses the bytes of each real number or character, if the type is big-endian.
void sb_to_native_order(sb_dtype type, void *elements, size_t count);
