// The shifts that are meant to clamp their counts, as PTX does, and that x86's wrapping would only break: those in
// NVIDIA's headers, and those of which the compiler makes a 64-bit rotation or a 128-bit shift.
#pragma once

#include "ptx/ir.h"

// Sets `must_clamp` in each.
void sb_mark_clamping_shifts(sb_arena *arena, sb_function *function);
