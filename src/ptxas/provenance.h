// Where an operand's value was computed, in the terms that ptxas/sass/origins.h uses for machine code.
#pragma once

#include "ptx/dataflow.h"
#include "ptxas/sass/origins.h"

typedef struct sb_provenance {
    sb_origins origins;
    sb_indices products; // the instructions among them that a sum could fuse with
} sb_provenance;

typedef struct sb_searcher sb_searcher;

sb_searcher *sb_searcher_of(sb_arena *scratch, const sb_flow *flow);
sb_provenance sb_provenance_of(sb_searcher *searcher, uint32_t instruction, uint32_t source);
