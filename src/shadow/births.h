// Follows each NaN and infinity from the operation that made it out of finite values. Functions here may raise.
#pragma once

#include "shadow/cells.h"

typedef struct sb_birth {
    sb_tag tag;
    uint32_t thread;
    uint64_t block;
    const sb_step *step;
    double operands[3], value;
} sb_birth;

// `cells` holds an sb_birth each.
typedef struct sb_births {
    sb_cells *cells;
    sb_observer observer;
} sb_births;

// The observer for a launch whose math calls are SB_OP_MATH.
sb_observer *sb_births_watch(sb_births *births, const sb_launch *launch);
