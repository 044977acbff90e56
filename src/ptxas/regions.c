#include "ptxas/regions.h"

bool sb_ends_region(const sb_flow *flow, uint32_t index)
{
    const sb_form *form = &flow->function->instructions.items[index].form;
    const sb_fact *fact = &flow->facts[index];
    uint64_t bits;
    bool is_approximate = sb_is_approximate(form);
    switch (form->op) {
    case SB_OP_CALL:
    case SB_OP_MEMBAR: return true;
    case SB_OP_DIV:
    case SB_OP_REM: return !is_approximate && form->type != SB_TYPE_U32 && !fact->is_constant;
    case SB_OP_RCP:
    case SB_OP_SQRT:
        return !is_approximate && !(form->type == SB_TYPE_F32 && sb_constant_source(flow, index, 0, &bits));
    case SB_OP_RSQRT:
        return form->type == SB_TYPE_F64 && !sb_has(form, SB_FLAG_FTZ) && !sb_constant_source(flow, index, 0, &bits);
    default: return fact->is_guarded && form->op > SB_OP_ISSPACEP && form->op != SB_OP_BRA;
    }
}

static bool only_follows(const sb_graph *graph, uint32_t block, uint32_t previous)
{
    const sb_indices *successors = &graph->blocks.items[previous].successors;
    return successors->count == 1 && successors->items[0] == block &&
           graph->blocks.items[block].predecessors.count == 1;
}

const uint32_t *sb_regions_of(sb_arena *scratch, const sb_flow *flow)
{
    const sb_graph *graph = &flow->graph;
    uint32_t *regions = SB_NEW(scratch, uint32_t, flow->function->instructions.count), region = 0;
    SB_EACH (number, graph->reverse_postorder) {
        region += !*number || !only_follows(graph, *number, number[-1]);
        for (uint32_t i = graph->blocks.items[*number].first; i < graph->blocks.items[*number].end; i++)
            regions[i] = region += flow->facts[i].is_live && sb_ends_region(flow, i);
    }
    return regions;
}

// Whether the instruction's block has an edge to itself, or to a block that it does not dominate.
static bool leads_to_join(const sb_graph *graph, uint32_t index)
{
    uint32_t block = graph->block_of[index];
    SB_EACH (successor, graph->blocks.items[block].successors)
        if (*successor == block || !sb_dominates(graph, block, *successor))
            return true;
    return false;
}

static bool holds_in_place(const sb_flow *flow, const uint32_t *regions, const bool *sinkable, uint32_t user,
                           uint32_t definition)
{
    // An instruction that ends a region reads its sources before it does so.
    bool breaks = sb_ends_region(flow, user);
    return regions[user] - breaks == regions[definition] && (breaks || !sinkable[user]);
}

const bool *sb_sinkable(sb_arena *scratch, const sb_flow *flow, const uint32_t *regions)
{
    const sb_instruction *code = flow->function->instructions.items;
    uint32_t count = flow->function->instructions.count;
    bool *sinkable = SB_NEW(scratch, bool, count);
    SB_EACH (index, flow->order)
        sinkable[*index] = flow->facts[*index].is_live && sb_is_pure(&code[*index]);
    // Merged values first, since in a loop a use can come before its definition.
    SB_EACH (index, flow->order) {
        for (uint32_t k = 0; flow->facts[*index].is_live && k <= code[*index].source_count; k++) {
            sb_indices reaching = flow->facts[*index].reaching[k];
            for (uint32_t i = 0; reaching.count > 1 && i < reaching.count; i++)
                if (reaching.items[i] < count && sinkable[reaching.items[i]] &&
                    leads_to_join(&flow->graph, reaching.items[i]))
                    sinkable[reaching.items[i]] = false;
        }
    }
    for (uint32_t position = flow->order.count; position-- > 0;) {
        uint32_t user = flow->order.items[position];
        for (uint32_t k = 0; flow->facts[user].is_live && k <= code[user].source_count; k++) {
            sb_indices reaching = flow->facts[user].reaching[k];
            SB_EACH (each, reaching)
                if (*each < count && holds_in_place(flow, regions, sinkable, user, *each))
                    sinkable[*each] = false;
        }
    }
    return sinkable;
}
