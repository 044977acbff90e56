// Where an operand's value was computed, in the terms that ptxas/sass/origins.h uses for machine code.
#pragma once

#include "ptxas/flow.h"
#include "ptxas/sass/origins.h"

typedef struct sb_ancestry {
    sb_origins origins;
    sb_numbers products; // the instructions among them that a sum could fuse with
} sb_ancestry;

typedef struct sb_searcher sb_searcher;

sb_searcher *sb_searcher_of(sb_arena *scratch, const sb_flow *flow);
sb_ancestry sb_ancestry_of(sb_searcher *searcher, uint32_t instruction, uint32_t source);
