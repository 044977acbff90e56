// Takes every lasting version of memory through a launch.
#pragma once

#include "experiments/trace.h"
#include "experiments/versions.h"

typedef struct sb_advance {
    sb_trial *trial;
    sb_versions *versions;
    const uint16_t *sites; // for the exact shadow
    sb_tracer *tracer;     // may be NULL
    bool in_parallel;      // the exact shadow, which is the slowest, may have a thread of its own
    // If set, called once the CPU's version has run, while that version itself still stands as before the launch.
    // `cpu_after` is NULL if it did not finish.
    void (*meanwhile)(void *context, const sb_overlay *cpu_after);
    void *context;
    sb_exact_tally tally;
} sb_advance;

// Returns false, and says so in the report, if some version could not finish. Raises.
bool sb_advance_versions(sb_advance *advance);

// The same for a trusted kernel, which every version runs as it is. The exact one first has its values
// rounded, once, and takes the results as inputs.
bool sb_carry_versions(sb_trial *trial, sb_versions *versions);

// The program that the exact shadow runs on: fused as on the card, with each math function one operation.
const sb_program *sb_exact_variant(sb_kernel *kernel);

// Whether a version's sums are recorded when it runs `program` in this trial.
bool sb_follows_sums(const sb_trial *trial, const sb_program *program);

bool sb_computes_reals(const sb_program *program);
