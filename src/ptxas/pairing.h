// Which product ptxas 13.0 fuses with which sum. docs/internals.md states the rules.
#pragma once

#include "ptxas/decisions.h"

// A value that is a product, or its negation.
typedef struct sb_term {
    int64_t product; // an instruction, or SB_NOWHERE
    bool negated;
    bool is_flushed; // by a neg.ftz, which to ptxas is a sum that fuses; its uses are not uses of the product
} sb_term;

typedef struct sb_pairing {
    sb_term value; // of its result: itself, if it is a product
    bool is_fixed; // its result is read straight from constant memory
    // For a product.
    uint32_t readers; // the uses that need it rounded
    uint32_t sums;    // the sums that could fuse with it
    bool is_needed;   // a use needs it rounded, so no further sum fuses with it
    bool is_fused;    // with at least one sum
    // For a sum.
    sb_term terms[2];
    int fused_source; // or SB_NOWHERE
    // For a multiplication by a small power of two that is merged into the product in terms[scaled_source].
    int scaled_source; // or SB_NOWHERE
} sb_pairing;

// A pairing for each instruction. `decisions` has one for each too, and overrides the rules where it is set.
// Sets `uncertain` to a sum whose fusing cannot be predicted, or NULL.
sb_pairing *sb_pair_products(sb_arena *scratch, const sb_flow *flow, const sb_decision *decisions,
                             const sb_instruction **uncertain);

// ptxas simplifies 1 / rcp(x) to x, and 1 / ex2(x) to ex2(-x). Returns the rcp or ex2 that defines the divisor of
// such a div or rcp, or SB_NOWHERE.
int64_t sb_cancelled_reciprocal(const sb_flow *flow, uint32_t index);
