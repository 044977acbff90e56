// Instruction sequences that a compiler emits for one operation of the source language.
#pragma once

#include "frontend/languages/remainders.h"
#include "frontend/languages/shifts.h"

typedef struct sb_idiom {
    const sb_operand *remainder_of;
    bool must_clamp;
} sb_idiom;

static inline sb_idiom sb_idiom_of(const sb_instruction *instruction)
{
    return (sb_idiom){instruction->remainder_of, instruction->must_clamp};
}
