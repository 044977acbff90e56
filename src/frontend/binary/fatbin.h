// The container in which nvcc keeps a module's code for several cards. Its bytes are not trusted.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef struct sb_bytes {
    const char *data;
    size_t size;
} sb_bytes;

typedef struct sb_fatbin {
    sb_bytes ptx;            // the text that suits the card best, with a zero after it; no data if there is none
    bool is_too_new;         // that text is for a later card
    unsigned most_registers; // for each thread, if that text was compiled with -maxrregcount; else 0
    bool has_lto;            // it holds code for link-time optimisation
    size_t size;             // of the whole container, since another may follow
} sb_fatbin;

enum { SB_FATBIN_HEADER_SIZE = 16 };

bool sb_is_fatbin(sb_bytes bytes);

// What a container's first SB_FATBIN_HEADER_SIZE bytes claim as its size, for CUDA's calls that pass none.
size_t sb_fatbin_claimed_size(const void *bytes);

// Chooses the newest PTX that sm_<gpu> can run, else the oldest there is. Raises SB_MALFORMED.
sb_fatbin sb_fatbin_read(sb_arena *arena, sb_bytes bytes, int gpu);
