// Building a function's new body, one instruction after another.
#pragma once

#include "ptx/ir.h"

typedef struct sb_rewrite {
    sb_arena *arena;
    sb_function *function;        // whose body is being built
    const sb_instruction *origin; // new instructions get its guard and location
} sb_rewrite;

// Empties the function's body, leaving the old list and the old registers untouched for whoever shares them.
sb_rewrite sb_rewrite_start(sb_arena *arena, sb_function *function);

sb_operand sb_new_register(sb_rewrite *rewrite, sb_type type);

// Appends an instruction that shares its operands with the one given.
void sb_keep(sb_rewrite *rewrite, const sb_instruction *instruction);

// Appends a new instruction. `result` may be NULL.
void sb_emit(sb_rewrite *rewrite, sb_form form, const sb_operand *result, const sb_operand *sources, uint32_t count);

// The same into a new register of the form's type, which it returns.
sb_operand sb_emit_value(sb_rewrite *rewrite, sb_form form, const sb_operand *sources, uint32_t count);
