// The experiments for contraction, math-function, fast-math and conversion: replay the launch with one behaviour made
// the CPU's, compare what it stores and prints, and then bisect the lines that have that behaviour.
#pragma once

#include "experiments/conclusions.h"
#include "experiments/trial.h"

// Tries the behaviours that this kernel has not yet been found to differ in. `cpu_differs` says whether the CPU's
// version of its outputs differs from the GPU's. Raises.
void sb_find_differences(sb_trial *trial, sb_conclusions *conclusions, bool cpu_differs);

sb_cause sb_behaviour_cause(sb_behaviour behaviour);
const sb_replay_wording *sb_behaviour_wording(sb_behaviour behaviour);
