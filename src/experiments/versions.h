// The versions of device memory that last from launch to launch beside the real one: as a CPU's arithmetic would have
// it, and exact. What the host writes resets them all. Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "analysis/values/exact.h"
#include "analysis/values/sums.h"
#include "experiments/deviation.h"
#include "kernels/image.h"

typedef struct sb_version {
    sb_overlay overlay;
    unsigned behaviours; // that are the CPU's
    sb_sums *sums;       // if it follows sums across threads
    bool adds_serially;  // and stores what a serial loop would
} sb_version;

typedef struct sb_versions {
    sb_memory *memory;
    sb_overlay before;                      // what the running launch has overwritten
    sb_version list[SB_ALL_BEHAVIOURS + 1]; // the first is the CPU's; the rest serve --expect
    unsigned count;
    sb_overlay working; // the values that the exact shadow goes with
    sb_exact *exact;
    sb_overlay seen; // host-visible memory as the last launch left it
    bool any_seen;
    bool any_exact;  // some value has been given a shadow
    bool any_differ; // some version has been given a copy of its own
} sb_versions;

void sb_versions_start(sb_versions *versions, sb_memory *memory, int bits, bool every_combination);
void sb_versions_end(sb_versions *versions);

// Follows a copy or a fill that the real memory has had.
void sb_versions_transfer(sb_versions *versions, const sb_transfer *transfer);

// The span as one of accumulators, if the exact shadow has seen that it is.
sb_span sb_versions_retype(const sb_versions *versions, sb_span span);

// Makes every version of an allocation the real one again.
void sb_versions_reset(sb_versions *versions, const sb_allocation *allocation);

// After a launch that every version has run: settles one of its outputs, before `before` is cleared.
void sb_versions_settle(sb_versions *versions, const sb_allocation *allocation);

// Before a launch: takes in what the host has written to memory that it shares with the device.
void sb_versions_catch_up(sb_versions *versions);
