// Steps run a lane at a time. This is the portable path, and the one that vector forms fall back on.
#pragma once

#include "engine/code.h"

// Applies step->evaluate to each active lane.
sb_handler sb_run_scalar;
sb_handler sb_run_active_mask, sb_run_space_test, sb_run_clock, sb_run_fence, sb_run_sleep;
sb_merge sb_merge_lanes;

// A value of `type` as a register of any width holds it.
uint64_t sb_extend(uint64_t value, sb_type type);
