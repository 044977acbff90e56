// Finds the lines at which a behaviour matters, by replaying with it switched on only some of them.
#pragma once

#include "experiments/trial.h"

typedef struct sb_switch {
    sb_behaviour behaviour;
    unsigned others;            // behaviours that are the CPU's throughout, and that alone change no result
    const sb_overlay *baseline; // the reference build as the card would run it
    bool weighs_zeros;          // the signs of zeros are all that differs
} sb_switch;

// Gives the finding those lines. Returns blocks that show the difference and are quick to replay. Raises.
sb_blocks sb_bisect_lines(sb_trial *trial, sb_switch change, sb_finding *finding);
