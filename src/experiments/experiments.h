// The experiments on arithmetic that `why` and `trace` make, behind one handle that lasts as long as the device.
// Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "base/settings.h"
#include "kernels/image.h"

typedef struct sb_experiments sb_experiments;

sb_experiments *sb_experiments_new(const sb_settings *settings, sb_memory *memory, sb_report *report, unsigned threads);
void sb_experiments_delete(sb_experiments *experiments);

// Call this after a copy or a fill to the device, and before a copy back to the host.
void sb_experiments_transfer(sb_experiments *experiments, const sb_transfer *transfer);
// Call this before reading in what launches that were not replayed have written on a real card.
void sb_experiments_overtaken(sb_experiments *experiments, const sb_allocation *allocation);
void sb_experiments_freeing(sb_experiments *experiments, const sb_allocation *allocation);

// Call this before every launch. Only a chosen launch gets a snapshot and can be explained.
void sb_experiments_begin(sb_experiments *experiments, sb_kernel *kernel, const sb_launch_info *info, bool is_chosen);
void sb_experiments_writing(sb_experiments *experiments, const sb_allocation *allocation, const sb_step *step);

// Explains the launch by its first `blocks` blocks, which took `work`.
void sb_experiments_explain(sb_experiments *experiments, uint64_t blocks, uint64_t work, bool has_fault);

// Replaces sb_experiments_explain for a trusted kernel: updates the versions of memory, and explains nothing.
void sb_experiments_carry(sb_experiments *experiments, uint64_t blocks, uint64_t work);

// Call this after every launch, however it ended. Never raises.
void sb_experiments_end(sb_experiments *experiments);

// If the host has read no result, assesses what the kernels have left in memory.
void sb_experiments_review(sb_experiments *experiments);
