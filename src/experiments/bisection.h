// Finds the lines at which a behaviour matters, by replaying with it switched on only some of them.
#pragma once

#include "experiments/snapshot.h"

typedef struct sb_switch {
    sb_behaviour behaviour;
    unsigned others;            // behaviours that are switched in every replay, and change no result alone
    const sb_overlay *baseline; // the reference build as the card would run it
    bool weighs_zeros;          // the signs of zeros are all that differs
} sb_switch;

// Sets the finding's lines. Returns a range of blocks that shows the difference and is quick to replay. Raises.
sb_blocks sb_bisect_lines(sb_snapshot *snapshot, sb_switch change, sb_finding *finding);
