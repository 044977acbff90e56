// Finds the lines that fast math changed at compile time. The reference build and the strict reference build have
// different instructions, so no line can be switched on its own. Both are replayed, and each thread votes for the first
// line at which the strict reference build has a value that the other never has.
#pragma once

#include "experiments/trial.h"

// What parts the two reference builds' results under the CPU's arithmetic, which was done at compile time. Raises.
sb_gap sb_folding_gap(sb_trial *trial);

// Gives the finding those lines, if there are any. Raises.
void sb_find_folded_lines(sb_trial *trial, const sb_program *fast, const sb_program *strict, sb_finding *finding);
