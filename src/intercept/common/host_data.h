// What our libcuda exports for the checks of transfers and arguments. Their callers are libsamebits-host.so and the
// Python hook. None of them starts CUDA.
#pragma once

#include "analysis/common/host_data.h"

// These four serve the calls at the end of intercept/host/cpu_code.h.
uint64_t samebits_count_downloads(void);
bool samebits_holds_undelivered(void);
void samebits_note_comparison(const sb_pair *pair, bool has_gpu_side);
void samebits_note_output(const sb_place *place, const void *data, size_t size);

// Describes the arguments of this thread's launches, until it is called with NULL. Nothing is copied.
void samebits_set_passed(const sb_passed *passed);

// As SB_COPY_STAGED.
void samebits_note_staged(uint64_t address, const void *host, size_t size);
