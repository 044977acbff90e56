// Finds a float32 literal, argument, cast, function or total inside float64 work, and 16 bits inside 32. The launch is
// replayed with each narrowed value also computed in full, and the two are compared where results are stored.
#pragma once

#include "experiments/open_findings.h"
#include "experiments/snapshot.h"

// Raises.
void sb_find_narrowing(sb_snapshot *snapshot, sb_open_findings *findings);
