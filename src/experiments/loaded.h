// A saved array of real numbers or integers, whole in memory and in one of the device's types.
#pragma once

#include "arrays/layout.h"
#include "engine/memory.h"

typedef struct sb_loaded {
    sb_type type;
    sb_layout layout; // as it was saved
    uint8_t *bytes;   // in this machine's byte order, and in the order asked for
} sb_loaded;

// From a .npy file. Raises, with a message that names the file and what is wrong with it.
sb_loaded sb_load_array(sb_arena *arena, const char *path, bool is_column_major);
