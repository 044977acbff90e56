// Sees whether the host fills a gap in a copied result before it reads it. The copy may lie on a stack or in the heap,
// whose pages cannot be protected, so this uses the processor's four watchpoints, through perf_event_open.
#pragma once

#include "analysis/common/guarded.h"

#include <signal.h>

// Settles the gap in time, or at once if there are no watchpoints to be had. The caller holds the driver's lock.
void sb_follow_gap(const sb_copied_gap *gap);

// For the handler of SIGTRAP. Returns whether the signal came from one of these watchpoints.
bool sb_gap_was_touched(const siginfo_t *facts);
