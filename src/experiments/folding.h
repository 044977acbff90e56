// Finds the lines that fast math changed at compile time. The two reference builds, fast and strict, have different
// instructions, so single lines cannot be switched. Instead both are replayed, and each thread adds weight to the first
// line at which the strict build computes a value that the fast build never does.
#pragma once

#include "experiments/snapshot.h"

// The difference between the two reference builds under the CPU's arithmetic, which must arise at compile time. Raises.
sb_difference sb_folding_difference(sb_snapshot *snapshot);

// Gives the finding those lines, if there are any. Raises.
void sb_find_folded_lines(sb_snapshot *snapshot, const sb_program *fast, const sb_program *strict, sb_finding *finding);
