// Loads, stores and atomics in any space, for any lanes. Every address is checked, so a kernel can reach only the
// device's memory.
#pragma once

#include "engine/step.h"

// Chooses an atomic's evaluator, unless it has its own. Raises if it has none.
void sb_prepare_access(sb_step *step);

sb_handler sb_run_access;
void sb_access_lanes(void *result, const sb_step *step, sb_warp *warp, sb_lanes lanes);

// Whether another thread may be meant to change what this step reads.
bool sb_polls(const sb_step *step);

// Reads what one lane sees at a generic address, for the engine's own use. Returns false outside memory.
bool sb_peek(sb_warp *warp, unsigned lane, uint64_t address, void *to, size_t size);
