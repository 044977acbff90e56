// Expands what sb_vary emits, such as x86's casts and shifts, into instructions that a card has. Also makes every
// rounding mode explicit, so that ptxas fuses nothing.
#pragma once

#include "ptx/ir.h"

// Returns whether it changed the function. Raises.
bool sb_legalize(sb_arena *arena, sb_function *function);

// Whether it can write this instruction with x86's result.
bool sb_has_x86_expansion(const sb_instruction *instruction);
