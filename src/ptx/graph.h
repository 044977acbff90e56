// A function's control-flow graph: its basic blocks, their edges and their dominators.
#pragma once

#include "ptx/ir.h"

typedef SB_LIST(uint32_t) sb_indices;

// Whether an instruction's guard holds.
typedef enum sb_guard_value { SB_GUARD_TRUE, SB_GUARD_UNKNOWN, SB_GUARD_FALSE } sb_guard_value;

// A basic block.
typedef struct sb_node {
    uint32_t first, end; // its instructions
    bool is_reachable;
    sb_indices successors, predecessors; // among the reachable blocks
    uint32_t rank;                       // its index in `reverse_postorder`
} sb_node;

typedef struct sb_graph {
    sb_arena *arena;
    const sb_instruction *code;
    sb_guard_value *guards; // of each instruction
    SB_LIST(sb_node) blocks;
    uint32_t *block_of, *block_of_label;
    sb_indices reverse_postorder; // of the reachable blocks
    uint32_t *dominators;         // the rank of each rank's immediate dominator
} sb_graph;

sb_graph sb_graph_of(sb_arena *arena, const sb_function *function);

// Recomputes the edges and the dominators after `guards` has changed.
void sb_connect(sb_graph *graph);

// Both blocks must be reachable.
bool sb_dominates(const sb_graph *graph, uint32_t first, uint32_t second);

// The blocks to which a path leads from `start`, including itself.
sb_indices sb_reachable_from(const sb_graph *graph, uint32_t start);
