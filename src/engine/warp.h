// Runs one warp. Lanes that diverge form groups. The group at the lowest basic block runs first, which makes them
// reconverge, and a group that spins yields to the others, as on cards since Volta.
#pragma once

#include "engine/worker.h"

typedef enum sb_warp_status { SB_WARP_EXITED, SB_WARP_AT_BARRIER, SB_WARP_SPINNING } sb_warp_status;

sb_warp_status sb_run_warp(sb_warp_state *warp);

// Runs steps for every lane, unobserved.
void sb_run_steps(sb_warp *warp, const sb_step *first, const sb_step *end);
