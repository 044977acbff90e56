// A function's basic blocks, and the ways between them.
#pragma once

#include "ptx/ir.h"

typedef SB_LIST(uint32_t) sb_numbers;

// Whether an instruction runs when control gets to it.
typedef enum sb_chance { SB_ALWAYS, SB_MAYBE, SB_NEVER } sb_chance;

typedef struct sb_basic_block {
    uint32_t first, end; // its instructions
    bool is_reached;
    sb_numbers successors, predecessors; // among the blocks reached
    uint32_t rank;                       // in `ranked`
    uint64_t visited;                    // by which search
} sb_basic_block;

typedef struct sb_graph {
    sb_arena *arena;
    const sb_instruction *code;
    SB_LIST(sb_basic_block) blocks;
    uint32_t *block_of, *block_of_label;
    sb_numbers ranked;    // the blocks reached, each before its successors but for those that it loops back to
    uint32_t *dominators; // by rank: the last block that every way to this one passes
    uint64_t searches;
} sb_graph;

// The blocks, not yet connected.
sb_graph sb_graph_of(sb_arena *arena, const sb_function *function);

// Connects, or connects afresh, given a chance for each instruction.
void sb_connect(sb_graph *graph, const sb_chance *chances);

// Whether every way to the second block passes the first. Both must be reached.
bool sb_dominates(const sb_graph *graph, uint32_t first, uint32_t second);
