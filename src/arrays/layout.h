// How a saved array lies in its file: the type of its elements, its shape and its order.
#pragma once

#include "arrays/dtype.h"
#include "base/arena.h"

enum { SB_MOST_SAVED_AXES = 64 };

typedef struct sb_layout {
    sb_dtype type;
    bool is_column_major;
    int axes;
    uint64_t shape[SB_MOST_SAVED_AXES], count;
} sb_layout;

// Appends an axis to a layout whose count began at 1. False if there are too many axes or elements.
bool sb_add_axis(sb_layout *layout, uint64_t extent);

// "(3, 4)"
const char *sb_shape_words(sb_arena *arena, const sb_layout *layout);

// Where element `index` of the row-major order lies in the column-major one.
uint64_t sb_column_major_position(const sb_layout *layout, uint64_t index);

// The same elements in the same places, seen with the axes reversed.
sb_layout sb_transposed(const sb_layout *layout);
