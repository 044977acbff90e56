// Steps run a lane at a time. This is the portable path, and the one that vector forms fall back on.
#pragma once

#include "engine/code.h"

// Applies step->evaluate to each active lane.
sb_handler sb_run_scalar;
// Runs a fence or a sleep, or asks about the warp or an address. A step with no sources that is none of these reads the
// clock.
sb_handler sb_run_special;
sb_merge sb_merge_lanes;

// A value of `type` as a register of any width holds it.
uint64_t sb_extend(uint64_t value, sb_type type);

void sb_fill_lanes(void *values, sb_width width, uint64_t value);
