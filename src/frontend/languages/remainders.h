// Numba's % and // on floats reach PTX as |a| - floor(|a| / |b|) * |b|, where a CPU calls fmod, which is exact. Nobody
// wrote that multiply and subtraction, so unfusing them would invent an error that neither side has.
#pragma once

#include "ptx/ir.h"

// Sets remainder_of in the last instruction of each such sequence, fused or not. Raises.
void sb_mark_remainders(sb_arena *arena, sb_function *function);
