// The model of ptxas: how the assembler changes a function's floating-point arithmetic. Other rooms need only this
// header.
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "ptx/ir.h"

// One PTX text of a module.
typedef struct sb_unit {
    sb_slice text;
    int gpu;
    bool is_linked; // with other texts
    sb_map answers; // a cache of ptxas's output
} sb_unit;

// What to run the real ptxas on.
typedef struct sb_assembler {
    sb_unit *unit;
    const char *entry;   // a kernel, with all that it calls; NULL for the whole unit
    const char *failure; // set if ptxas gave no code: the reason, as a clause for the user
} sb_assembler;

// Rewrites a function in place as ptxas does: fuses each add or sub that it would with its mul, at the add's location,
// and fuses, folds or cancels approximate instructions. Where ptxas has a choice, this reads its machine code and
// unrolls the loops whose copies differ there. If `assembler` is NULL or fails, it predicts by rules.
// Returns the first instruction whose fusing is uncertain, or NULL. Raises.
const sb_instruction *sb_fuse(sb_arena *arena, sb_function *function, sb_assembler *assembler);

// sb_fuse's annotation of an instruction.
typedef struct sb_lowering {
    bool is_fused;     // an fma that stands for a product and a sum
    bool is_auxiliary; // it only prepares another instruction's operands
    // The instructions that it replaces, unless it is just a mul fused with an add.
    const sb_instruction *as_written;
    uint32_t written_count;
    // Of f64 arithmetic: ptxas exchanges the first two sources, which decides which of two NaNs is passed on.
    bool is_swapped;
    // Set where `is_swapped` is only a prediction, since ptxas has not been run.
    struct sb_deferred_orders *deferred;
} sb_lowering;

static inline sb_lowering sb_lowering_of(const sb_instruction *instruction)
{
    return instruction->lowering ? *instruction->lowering : (sb_lowering){0};
}

// Whether ptxas exchanges the first two sources of an instruction that has an annotation. This may run ptxas, so call
// it only when two different NaNs meet. Any thread may call it, and it never raises.
bool sb_ptxas_swaps(const sb_instruction *instruction);

// The registers per thread of the assembler's entry, or 0 if they are not known. Raises.
unsigned sb_ptxas_registers(sb_arena *arena, sb_assembler *assembler);
