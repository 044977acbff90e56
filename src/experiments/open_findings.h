// Findings about arithmetic. They stay open to updates until the results reach the host, since a difference of one ulp
// in a launch may by then have grown or vanished. Functions here raise.
#pragma once

#include "experiments/versions.h"

typedef struct sb_open_finding {
    sb_finding finding;  // its strings live in the arena below, and it owns its details
    const char *verdict; // follows the explanation
    sb_span example;     // the element of the example, while it still lacks its exact value
    double most_ulps;    // the largest difference so far in a result that it affects
} sb_open_finding;

typedef struct sb_open_findings {
    sb_arena arena;
    sb_report *report;
    SB_LIST(sb_open_finding) list;
    bool is_partial; // a launch was not replayed whole, so later ones start from the GPU's values
} sb_open_findings;

// Reports a finding. It replaces an earlier one of the same cause and kernel.
void sb_add_finding(sb_open_findings *findings, sb_open_finding open);

// Tells the cures, through the finding's details, if the kernel has no reference build.
void sb_note_reference(const sb_kernel *kernel, sb_finding *finding);

// The weight of the finding for a cause and kernel, or 0 if there is none.
double sb_finding_weight(const sb_open_findings *findings, sb_cause cause, const char *kernel);

// The weight of a difference, where `extent` is as sb_difference.weight.
double sb_difference_weight(sb_cause cause, double extent);

// Adds the exact value to an example, with only the digits that are certain. Returns false if none is.
bool sb_add_exact_value(sb_open_findings *findings, sb_finding *finding, const sb_truth *truth);

// Gives the launch's examples their exact values. `exact` may be NULL.
void sb_complete_examples(sb_open_findings *findings, const sb_exact *exact, const sb_overlay *working);

// A bit for each open finding that may be the cause of a difference.
typedef uint64_t sb_suspects;

sb_suspects sb_suspects_in(const sb_open_findings *findings, const char *kernel);

// The three versions of some memory that the host is about to see. `exact` may be NULL.
typedef struct sb_host_result {
    sb_span span;
    const uint8_t *gpu, *cpu, *working; // the whole allocation's bytes
    const sb_exact *exact;
    sb_place place;       // of the copy, if there is one
    sb_suspects suspects; // the findings that can have affected it
    bool is_early;        // work that is not replayed may yet change it
    const sb_versions *versions;
} sb_host_result;

// Gets the exact value of the element at `offset`, which has the span's type. Returns false if there is none.
bool sb_truth_in(sb_span span, const sb_exact *exact, const uint8_t *working, size_t offset, sb_truth *truth);

// Names one of its elements for an example.
const char *sb_name_in_result(sb_open_findings *findings, const sb_host_result *result, size_t offset, sb_type type);

void sb_update_findings(sb_open_findings *findings, const sb_host_result *result);
void sb_open_findings_free(sb_open_findings *findings);
