#include "ptx/graph.h"

static bool ends_block(sb_op op)
{
    return op == SB_OP_BRA || op == SB_OP_BRX || op == SB_OP_RET || op == SB_OP_EXIT || op == SB_OP_TRAP;
}

sb_graph sb_graph_of(sb_arena *arena, const sb_function *function)
{
    sb_graph graph = {arena, function->instructions.items, SB_NEW(arena, sb_guard_value, function->instructions.count),
                      .block_of = SB_NEW(arena, uint32_t, function->instructions.count),
                      .block_of_label = SB_NEW(arena, uint32_t, function->label_count)};
    for (uint32_t i = 0; i < function->instructions.count; i++) {
        const sb_instruction *instruction = &graph.code[i];
        graph.guards[i] = instruction->guard.kind ? SB_GUARD_UNKNOWN : SB_GUARD_TRUE;
        if (!i || instruction->form.op == SB_OP_LABEL || ends_block(instruction[-1].form.op))
            SB_PUSH(arena, graph.blocks, (sb_node){i});
        uint32_t current = graph.block_of[i] = graph.blocks.count - 1;
        graph.blocks.items[current].end = i + 1;
        if (instruction->form.op == SB_OP_LABEL)
            graph.block_of_label[instruction->sources[0].index] = current;
    }
    graph.dominators = SB_NEW(arena, uint32_t, graph.blocks.count);
    sb_connect(&graph);
    return graph;
}

static void add_edge(sb_graph *graph, uint32_t from, uint32_t to)
{
    sb_indices *successors = &graph->blocks.items[from].successors;
    if (successors->count && successors->items[successors->count - 1] == to)
        return;
    SB_PUSH(graph->arena, *successors, to);
    SB_PUSH(graph->arena, graph->blocks.items[to].predecessors, from);
}

static void visit(sb_graph *graph, uint32_t number)
{
    sb_node *block = &graph->blocks.items[number];
    block->is_reachable = true;
    const sb_instruction *last = &graph->code[block->end - 1];
    sb_guard_value jumps = ends_block(last->form.op) ? graph->guards[block->end - 1] : SB_GUARD_FALSE;
    for (uint32_t i = 0; jumps != SB_GUARD_FALSE && i < last->source_count; i++)
        if (last->sources[i].kind == SB_OPERAND_LABEL)
            add_edge(graph, number, graph->block_of_label[last->sources[i].index]);
    if (jumps != SB_GUARD_TRUE && number + 1 < graph->blocks.count)
        add_edge(graph, number, number + 1);
}

// A depth-first search, which adds each block's edges when it first visits it.
static void rank_blocks(sb_graph *graph)
{
    sb_indices path = {0};
    sb_indices postorder = {0};
    uint32_t *followed = SB_NEW(graph->arena, uint32_t, graph->blocks.count);
    visit(graph, 0);
    SB_PUSH(graph->arena, path, 0);
    while (path.count) {
        uint32_t top = path.items[path.count - 1];
        const sb_indices *successors = &graph->blocks.items[top].successors;
        if (followed[top] == successors->count) {
            SB_PUSH(graph->arena, postorder, top);
            path.count--;
            continue;
        }
        uint32_t next = successors->items[followed[top]++];
        if (!graph->blocks.items[next].is_reachable) {
            visit(graph, next);
            SB_PUSH(graph->arena, path, next);
        }
    }
    for (graph->reverse_postorder.count = 0; postorder.count;) {
        uint32_t number = postorder.items[--postorder.count];
        graph->blocks.items[number].rank = graph->reverse_postorder.count;
        SB_PUSH(graph->arena, graph->reverse_postorder, number);
    }
}

static uint32_t common_dominator(const uint32_t *dominators, uint32_t one, uint32_t other)
{
    while (one != other) {
        if (one > other)
            one = dominators[one];
        else
            other = dominators[other];
    }
    return one;
}

// By the iteration of Cooper, Harvey and Kennedy.
static void find_dominators(sb_graph *graph)
{
    uint32_t *dominators = graph->dominators;
    for (uint32_t rank = 1; rank < graph->reverse_postorder.count; rank++)
        dominators[rank] = UINT32_MAX;
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t rank = 1; rank < graph->reverse_postorder.count; rank++) {
            uint32_t common = UINT32_MAX;
            SB_EACH (predecessor, graph->blocks.items[graph->reverse_postorder.items[rank]].predecessors) {
                uint32_t earlier = graph->blocks.items[*predecessor].rank;
                if (dominators[earlier] != UINT32_MAX)
                    common = common == UINT32_MAX ? earlier : common_dominator(dominators, common, earlier);
            }
            changed |= dominators[rank] != common;
            dominators[rank] = common;
        }
    }
}

void sb_connect(sb_graph *graph)
{
    SB_EACH (block, graph->blocks) {
        block->is_reachable = false;
        block->successors.count = block->predecessors.count = 0;
    }
    if (graph->blocks.count) {
        rank_blocks(graph);
        find_dominators(graph);
    }
}

bool sb_dominates(const sb_graph *graph, uint32_t first, uint32_t second)
{
    uint32_t rank = graph->blocks.items[second].rank;
    while (rank > graph->blocks.items[first].rank)
        rank = graph->dominators[rank];
    return rank == graph->blocks.items[first].rank;
}

sb_indices sb_reachable_from(const sb_graph *graph, uint32_t start)
{
    bool *is_found = SB_NEW(graph->arena, bool, graph->blocks.count);
    sb_indices found = {0};
    SB_PUSH(graph->arena, found, start);
    is_found[start] = true;
    for (uint32_t i = 0; i < found.count; i++) {
        SB_EACH (successor, graph->blocks.items[found.items[i]].successors) {
            if (!is_found[*successor])
                SB_PUSH(graph->arena, found, *successor);
            is_found[*successor] = true;
        }
    }
    return found;
}
