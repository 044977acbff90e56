// The exact shadow's statistics for one launch.
#pragma once

#include "engine/step.h"

enum { SB_MOST_SITES = (1 << 13) - 1 }; // lines that can be blamed, numbered from 1

typedef struct sb_exact_tally {
    const sb_step *undecided;  // a comparison or rounding that the bounds were too wide to settle
    const sb_step *unfollowed; // arithmetic on a value that had come through integer or packed operations
    uint64_t stores;           // of values with a shadow, to global memory
    double kept_bits;          // their total of correct bits
} sb_exact_tally;
