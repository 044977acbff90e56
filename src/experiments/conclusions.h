// Findings about arithmetic, kept so that they can be brought up to date with what reaches the host: a difference of
// one unit in a launch may be the whole answer by then, or nothing. Functions here raise.
#pragma once

#include "experiments/versions.h"

typedef struct sb_conclusion {
    sb_finding finding;  // its texts must be in the conclusions' arena, and it owns its details
    const char *verdict; // follows the explanation
    sb_span example;     // the element of the example, while it still lacks its exact value
    double most_ulps;    // of the results that it has reached
} sb_conclusion;

typedef struct sb_conclusions {
    sb_arena arena;
    sb_report *report;
    SB_LIST(sb_conclusion) list;
    bool has_gaps; // some launch was not replayed whole, so later ones start from the GPU's values
} sb_conclusions;

// Reports a finding, or one that replaces the last of its cause and kernel.
void sb_conclude(sb_conclusions *conclusions, sb_conclusion conclusion);

// Tells the cures, through the finding's details, if the kernel has no reference build.
void sb_note_reference(const sb_kernel *kernel, sb_finding *finding);

// The weight of the conclusion for a cause and kernel, or 0.
double sb_concluded(const sb_conclusions *conclusions, sb_cause cause, const char *kernel);

// The weight of a difference, where `extent` is as sb_gap.weight.
double sb_difference_weight(sb_cause cause, double extent);

// Adds the exact value to an example, with only the digits that are certain. Returns false if none is.
bool sb_add_exact_value(sb_conclusions *conclusions, sb_finding *finding, const sb_truth *truth);

// Gives the launch's examples their exact values. `exact` may be NULL.
void sb_complete_examples(sb_conclusions *conclusions, const sb_exact *exact, const sb_overlay *working);

// A set of the differences concluded so far.
typedef uint64_t sb_suspects;

sb_suspects sb_suspects_in(const sb_conclusions *conclusions, const char *kernel);

// The three versions of some memory that the host is about to see. `exact` may be NULL.
typedef struct sb_host_result {
    sb_span span;
    const uint8_t *gpu, *cpu, *working; // the whole allocation's bytes
    const sb_exact *exact;
    sb_place place;       // of the copy, if there is one
    sb_suspects suspects; // those that can have reached it
    bool is_early;        // work that is not replayed may yet change it
    const sb_versions *versions;
} sb_host_result;

// The truth of the element at `offset`, which is of the span's type. Returns false if it has none.
bool sb_truth_in(sb_span span, const sb_exact *exact, const uint8_t *working, size_t offset, sb_truth *truth);

// Names one of its elements for an example.
const char *sb_name_in_result(sb_conclusions *conclusions, const sb_host_result *result, size_t offset, sb_type type);

void sb_update_conclusions(sb_conclusions *conclusions, const sb_host_result *result);
void sb_conclusions_free(sb_conclusions *conclusions);
