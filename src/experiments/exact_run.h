// `run --as exact`: the program's own memory carries the exact shadow, which is rounded once on the way to the host.
// Functions here raise.
#pragma once

#include "analysis/checks.h"
#include "analysis/values/exact.h"
#include "kernels/image.h"

// `exact` rounds; see sb_exact_new.
void sb_exact_run_transfer(sb_exact *exact, sb_report *report, const sb_transfer *transfer);

// Before and after each launch: rounds what the host can see without a copy, and forgets what it has overwritten.
void sb_exact_run_settle(sb_exact *exact, sb_report *report, sb_memory *memory);

// Before and after a trusted kernel's launch, which exact values do not follow: the same for its arguments.
void sb_exact_run_settle_arguments(sb_exact *exact, sb_report *report, const sb_launch *launch);

// After each launch: reports what could not be computed exactly.
void sb_note_exact_limits(const sb_exact *exact, sb_exact_tally tally, sb_report *report, const sb_launch_info *info);
