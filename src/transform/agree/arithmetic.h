// Gives one function the CPU's arithmetic, as far as that is safe to do on a card.
#pragma once

#include "ptx/ir.h"

// What may still differ from the CPU, a bit each.
enum {
    SB_LEFT_NO_REFERENCE = 1, // an fma, an approximation or a shift whose origin is unknown
    SB_LEFT_APPROXIMATE = 2,  // in a reference build
    SB_LEFT_ATOMICS = 4,
    SB_LEFT_MATRICES = 8,
    SB_LEFT_OWN_FMA = 16, // an fma was undone that C's fma() could have made
};

typedef struct sb_settling {
    bool is_reference;
    bool mixes_fma; // the program's own fma looks like the compiler's
    unsigned left;
    bool has_changed;
} sb_settling;

// Changes the function in place, and sets the last two members. Raises.
void sb_settle_function(sb_arena *arena, sb_function *function, sb_settling *settling);
