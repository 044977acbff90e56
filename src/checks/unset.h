// The registers that a kernel may read before it sets them: what the compiler makes of `float sum;` with no start.
#pragma once

#include "engine/engine.h"

typedef struct sb_unset {
    sb_slot slot;
    sb_place place; // of the first such read
} sb_unset;

typedef SB_LIST(sb_unset) sb_unsets;

// Only reads in the user's own code count, since libraries leave registers unset on purpose.
sb_unsets sb_find_unset(sb_arena *arena, const sb_program *program);
