// Follows each NaN and infinity from the operation that made it out of finite values. Functions here may raise.
#pragma once

#include "analysis/values/cells.h"

typedef struct sb_nan_origin {
    sb_tag tag;
    uint32_t thread;
    uint64_t block;
    const sb_step *step;
    double operands[3], value;
} sb_nan_origin;

// `cells` holds an sb_nan_origin each.
typedef struct sb_nan_origins {
    sb_cells *cells;
    sb_observer observer;
    const sb_launch *launch;
} sb_nan_origins;

// The observer for a launch whose math calls are SB_OP_MATH.
sb_observer *sb_nan_origins_observer(sb_nan_origins *origins, const sb_launch *launch);
