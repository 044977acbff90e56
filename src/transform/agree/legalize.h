// Writes what sb_vary leaves, such as x86's casts and shifts, in instructions that a card has; and names every
// rounding, so that ptxas fuses nothing.
#pragma once

#include "ptx/ir.h"

// Returns whether it changed the function. Raises.
bool sb_legalize(sb_arena *arena, sb_function *function);

// Whether it can write this instruction with x86's result.
bool sb_has_x86_expansion(const sb_instruction *instruction);
