// A saved array of real numbers or integers, whole in memory and in one of the device's types.
#pragma once

#include "base/arena.h"
#include "engine/memory.h"

// In this machine's byte order, with the last index varying fastest.
typedef struct sb_loaded {
    sb_type type;
    uint32_t dimensions;
    size_t shape[SB_MOST_DIMENSIONS], count;
    uint8_t *bytes;
} sb_loaded;

// From a .npy file. Raises, with a message that names the file and what is wrong with it.
sb_loaded sb_load_array(sb_arena *arena, const char *path);
