// Runs a launch once more for each version of memory, which brings the versions up to date.
#pragma once

#include "experiments/trace.h"
#include "experiments/versions.h"

typedef struct sb_advance {
    sb_snapshot *snapshot;
    sb_versions *versions;
    const uint16_t *sites; // for the exact shadow
    sb_tracer *tracer;     // may be NULL
    bool in_parallel;      // the exact shadow, the slowest replay, may have its own thread
    // If set, this is called after the CPU's replay and before its stores are merged into the CPU's version.
    // `cpu_after` holds those stores, or is NULL if the replay did not finish.
    void (*after_cpu_replay)(void *context, const sb_overlay *cpu_after);
    void *context;
    sb_exact_tally tally;
} sb_advance;

// Returns false, and says so in the report, if some version could not finish. Raises.
bool sb_advance_versions(sb_advance *advance);

// The same for a trusted kernel, which every version runs unchanged. The exact values are rounded first, and the
// kernel's results then count as inputs.
bool sb_carry_versions(sb_snapshot *snapshot, sb_versions *versions);

// The program that the exact shadow runs on: fused as on the card, with each math function as one operation.
const sb_program *sb_exact_variant(sb_kernel *kernel);

// Whether a version's sums are recorded when it runs `program` in this snapshot.
bool sb_follows_sums(const sb_snapshot *snapshot, const sb_program *program);

bool sb_computes_reals(const sb_program *program);
