// --expect: compares the user's own CPU result with every version of the device array that it matches. Functions here
// raise.
#pragma once

#include "experiments/loaded.h"
#include "experiments/open_findings.h"
#include "experiments/versions.h"

// Set `path` and `report`, and leave the rest zero. With no path it does nothing.
typedef struct sb_expectation {
    sb_arena arena;
    const char *path;
    sb_loaded array;
    sb_report *report;
    bool has_match;
    double distance; // of the best match so far
} sb_expectation;

// Considers memory that the host is about to see. `is_trusted` is false if some of its history was not replayed.
void sb_expectation_offer(sb_expectation *expectation, const sb_versions *versions, const sb_host_result *result,
                          bool is_trusted);
void sb_expectation_finish(sb_expectation *expectation);
