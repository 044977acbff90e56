// Partial sums that a kernel leaves for the host to add up. The host's additions are not seen, so this tries what they
// would give, and reports it if the array reaches the host. Functions here raise.
#pragma once

#include "experiments/conclusions.h"
#include "experiments/trial.h"

typedef struct sb_partial_sums {
    size_t count; // 0 if there are none whose total differs from a serial loop's
    size_t term_count;
    sb_type type;
    double total, serial, exact;
    bool is_certain; // they are of no use but to be added up
    const char *kernel;
    sb_place place;
    sb_name array;
} sb_partial_sums;

// What the launch that `sums` has just watched left in one of its outputs.
sb_partial_sums sb_find_partial_sums(const sb_trial *trial, sb_sums *sums, sb_span output);

void sb_report_partial_sums(sb_conclusions *conclusions, const sb_partial_sums *parts);
