// Reads NumPy's .npy files of real numbers and integers.
#pragma once

#include "base/arena.h"
#include "engine/memory.h"

// In this machine's byte order, with the last index varying fastest.
typedef struct sb_npy {
    sb_type type;
    uint32_t dimensions;
    size_t shape[SB_MOST_DIMENSIONS], count;
    uint8_t *bytes;
} sb_npy;

// Raises, with a message that names the file and what is wrong with it.
sb_npy sb_read_npy(sb_arena *arena, const char *path);
