// Which product ptxas 13.0 fuses with which sum. docs/internals.md states the rules.
#pragma once

#include "ptxas/verdicts.h"

// A value that is a product, or its negation.
typedef struct sb_term {
    int64_t product; // an instruction, or SB_NOWHERE
    bool negated;
    bool is_flushed; // by a neg.ftz, which to ptxas is a sum that fuses; its readers do not read the product
} sb_term;

typedef struct sb_pairing {
    sb_term value; // of its result: itself, if it is a product
    bool is_fixed; // its result is read straight from constant memory
    // For a product.
    uint32_t readers; // that need it rounded
    uint32_t sums;    // that read it, and could fuse with it
    bool is_needed;   // something reads it rounded, so it can start no more fusing
    bool is_fused;    // with at least one sum
    // For a sum.
    sb_term terms[2];
    int fused_source; // or SB_NOWHERE
    // For a multiplication by a small power of two that joins the product in terms[scaled_source].
    int scaled_source; // or SB_NOWHERE
} sb_pairing;

// A pairing for each instruction. `verdicts` has one for each too, and overrules the rules wherever it tells anything.
// Sets `uncertain` to a sum whose fate depends on more than is known here, or NULL.
sb_pairing *sb_pair_products(sb_arena *scratch, const sb_flow *flow, const sb_verdict *verdicts,
                             const sb_instruction **uncertain);

// ptxas takes 1 / rcp(x) for x, and 1 / ex2(x) for ex2(-x). Returns the rcp or ex2 that such a div or rcp divides by,
// or SB_NOWHERE.
int64_t sb_cancelled_reciprocal(const sb_flow *flow, uint32_t index);
