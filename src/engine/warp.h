// Runs one warp. Lanes that part ways form groups; the group at the lowest basic block runs first, which brings them
// together again, and a group that spins gives way to the others, as on cards since Volta.
#pragma once

#include "engine/worker.h"

typedef enum sb_pause { SB_PAUSE_EXITED, SB_PAUSE_AT_BARRIER, SB_PAUSE_SPINNING } sb_pause;

sb_pause sb_run_warp(sb_warp_state *warp);

// Runs steps for every lane, unobserved.
void sb_run_steps(sb_warp *warp, const sb_step *first, const sb_step *end);
