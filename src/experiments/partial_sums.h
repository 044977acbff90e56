// Partial sums that a kernel leaves for the host to add up. The host's additions cannot be observed, so this computes
// what they would give, and reports it if the array reaches the host. Functions here raise.
#pragma once

#include "experiments/open_findings.h"
#include "experiments/snapshot.h"

typedef struct sb_partial_sums {
    size_t count; // 0 if there are none whose total differs from a serial loop's
    size_t term_count;
    sb_type type;
    double total, serial, exact;
    bool is_certain; // their only possible use is to be added up
    const char *kernel;
    sb_place place;
    sb_name array;
} sb_partial_sums;

// The partial sums in one output of the launch that `sums` has just recorded.
sb_partial_sums sb_find_partial_sums(const sb_snapshot *snapshot, sb_sums *sums, sb_span output);

void sb_report_partial_sums(sb_open_findings *findings, const sb_partial_sums *parts);
