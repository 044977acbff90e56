// Giving a warp its slots, with the literals, parameters and special registers in place.
#pragma once

#include "engine/worker.h"

void sb_begin_warp(sb_warp_state *warp);
void sb_end_warp(sb_warp_state *warp);

// Zeroed memory from the worker's arena, aligned for vector code.
uint8_t *sb_worker_bytes(sb_worker *worker, size_t size);
