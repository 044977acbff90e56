// Finds contraction, math-function, fast-math and conversion. The launch is replayed with one behaviour switched to the
// CPU's. If it then stores or prints something else, the lines that have that behaviour are bisected.
#pragma once

#include "experiments/open_findings.h"
#include "experiments/snapshot.h"

// Tries each behaviour that has no finding in this kernel yet. `cpu_differs` says whether the CPU's version of the
// outputs differs from the GPU's. Raises.
void sb_try_behaviours(sb_snapshot *snapshot, sb_open_findings *findings, bool cpu_differs);

sb_cause sb_behaviour_cause(sb_behaviour behaviour);
const sb_replay_wording *sb_behaviour_wording(sb_behaviour behaviour);
