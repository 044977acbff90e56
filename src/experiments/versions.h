// Versions of device memory that are kept beside the real one from launch to launch: one computed with a CPU's
// arithmetic, and one exact. A write by the host goes to all of them. Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "analysis/values/exact.h"
#include "analysis/values/sums.h"
#include "experiments/difference.h"
#include "kernels/image.h"

typedef struct sb_version {
    sb_overlay overlay;
    unsigned behaviours; // a bit for each that is switched to the CPU's
    sb_sums *sums;       // NULL unless it records sums across threads
    bool adds_serially;  // it replaces those sums with a serial loop's
} sb_version;

typedef struct sb_versions {
    sb_memory *memory;
    sb_overlay before;                      // what the running launch has overwritten
    sb_version list[SB_ALL_BEHAVIOURS + 1]; // the first is the CPU's; the rest serve --expect
    unsigned count;
    sb_overlay working; // the working-precision values that the exact shadow belongs to
    sb_exact *exact;
    sb_overlay seen; // host-visible memory as the last launch left it
    bool any_seen;
    bool any_exact;  // some value has been given a shadow
    bool any_differ; // some version has been given a copy of its own
} sb_versions;

void sb_versions_start(sb_versions *versions, sb_memory *memory, int bits, bool every_combination);
void sb_versions_end(sb_versions *versions);

// Repeats in every version a copy or a fill that was made in the real memory.
void sb_versions_transfer(sb_versions *versions, const sb_transfer *transfer);

// The span as one of accumulators, if the exact shadow has seen that it is.
sb_span sb_versions_retype(const sb_versions *versions, sb_span span);

// Makes every version of an allocation the real one again.
void sb_versions_reset(sb_versions *versions, const sb_allocation *allocation);

// Call this for each output of a launch that every version has run, before `before` is cleared. A version keeps its own
// copy of the output only if that differs from the real one.
void sb_versions_commit(sb_versions *versions, const sb_allocation *allocation);

// Before a launch: copies into every version what the host has written to memory that it shares with the device.
void sb_versions_copy_host_writes(sb_versions *versions);
