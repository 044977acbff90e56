// What ptxas made of each sum and product, read from its machine code. The line information says which machine
// instructions stand for which of the PTX; where their operands come from says which is which.
#pragma once

#include "base/map.h"
#include "ptxas/flow.h"
#include "ptxas/sass/origins.h"

typedef enum sb_order { SB_ORDER_UNKNOWN, SB_ORDER_KEPT, SB_ORDER_SWAPPED } sb_order;

// All zeros leaves an instruction to the rules.
typedef struct sb_verdict {
    bool is_examined; // so the rules' doubts do not apply
    bool is_unclear;  // its fusing, even so
    bool tells_fusing;
    bool is_merged;     // the product is only one of the values that the fused source may have
    int fused_source;   // or SB_NOWHERE
    sb_order order;     // of an f64 instruction's first two sources, or of its product's if it is fused
    sb_sass_loop place; // the machine code's loop that holds it
} sb_verdict;

// An instruction's verdicts: one for each copy that ptxas made, in the order of the machine code.
typedef struct sb_fates {
    bool is_examined;
    SB_LIST(sb_verdict) copies;
} sb_fates;

// Whether any sum of the function reads a product in a way that leaves ptxas a choice.
bool sb_is_worth_asking(sb_arena *scratch, const sb_flow *flow);

// Fates for each instruction, or NULL if the code has nothing of this function.
const sb_fates *sb_examine(sb_arena *scratch, const sb_flow *flow, const sb_sass *code);

// What holds for every `stride`th copy from the first. Where they differ in order alone, most of them decide.
sb_verdict sb_verdict_of(const sb_fates *fates, uint32_t first, uint32_t stride);

// The sb_order of each line of PTX that has one. Raises.
sb_map sb_orders_by_line(sb_arena *arena, const sb_function *function, const sb_sass *code);
