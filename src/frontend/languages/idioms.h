// Instruction sequences that a compiler emits for one operation of the source language. Experiments must not change
// them piecemeal.
#pragma once

#include "ptx/ir.h"

// The annotation of an instruction in such a sequence.
typedef struct sb_idiom {
    const sb_operand *remainder_of; // a dividend and a divisor
    bool must_clamp;
} sb_idiom;

static inline sb_idiom sb_idiom_of(const sb_instruction *instruction)
{
    return instruction->idiom ? *instruction->idiom : (sb_idiom){0};
}

// Numba's % and // on floats reach PTX as |a| - floor(|a| / |b|) * |b|, where a CPU calls fmod, which is exact.
// Unfusing that product and difference would add an error that neither side has. This sets `remainder_of` on the
// difference, fused or not. Raises.
void sb_mark_remainders(sb_arena *arena, sb_function *function);

// Sets `must_clamp` on the shifts that rely on PTX's clamping of their counts, which x86's wrapping would break: those
// in NVIDIA's headers, and the parts of a 64-bit rotation or of a 128-bit shift. Raises.
void sb_mark_clamping_shifts(sb_arena *arena, sb_function *function);
