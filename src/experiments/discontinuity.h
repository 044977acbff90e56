// The cause `discontinuity`: a comparison or a rounding to an integer that goes one way under the card's arithmetic and
// the other way under the CPU's, and makes a result jump.
#pragma once

#include "experiments/open_findings.h"
#include "experiments/snapshot.h"

// For a launch whose results differ between the GPU and the CPU's versions of memory before and after it. Raises.
void sb_find_discontinuity(sb_snapshot *snapshot, sb_open_findings *findings, const sb_overlay *cpu_before,
                           const sb_overlay *cpu_after);
