// What ptxas decided for each sum and product, read from its machine code. Line information matches the machine
// instructions with the PTX ones, and the origins of their operands match the operands.
#pragma once

#include "base/map.h"
#include "ptx/dataflow.h"
#include "ptxas/sass/origins.h"

typedef enum sb_order { SB_ORDER_UNKNOWN, SB_ORDER_KEPT, SB_ORDER_SWAPPED } sb_order;

// All zeros leaves an instruction to the rules.
typedef struct sb_decision {
    bool is_examined;   // the machine code was read, so the rules' uncertainty does not apply
    bool is_unclear;    // the machine code does not show how it was fused
    bool is_conclusive; // `fused_source` overrides the rules
    bool is_merged;     // the product is only one of the values that the fused source may have
    int fused_source;   // or SB_NOWHERE
    sb_order order;     // of an f64 instruction's first two sources, or of its product's if it is fused
    sb_sass_loop place; // the machine code's loop that holds it
} sb_decision;

// An instruction's decisions: one for each copy that ptxas made, in the order of the machine code.
typedef struct sb_decisions {
    bool is_examined;
    SB_LIST(sb_decision) copies;
} sb_decisions;

// Whether any sum of the function reads a product in a way that leaves ptxas a choice.
bool sb_has_choice(sb_arena *scratch, const sb_flow *flow);

// The decisions for each instruction, or NULL if the code has nothing of this function.
const sb_decisions *sb_read_decisions(sb_arena *scratch, const sb_flow *flow, const sb_sass *code);

// What holds for every `stride`th copy from the first. If only their orders differ, the majority wins.
sb_decision sb_common_decision(const sb_decisions *decided, uint32_t first, uint32_t stride);
