#include "ptxas/motion.h"

// Whether control leaves the instruction's block for one that can also be reached without it, or goes round again.
static bool leads_to_join(const sb_graph *graph, uint32_t index)
{
    uint32_t block = graph->block_of[index];
    SB_EACH (successor, graph->blocks.items[block].successors)
        if (*successor == block || !sb_dominates(graph, block, *successor))
            return true;
    return false;
}

static bool holds_in_place(const sb_flow *flow, const bool *movable, uint32_t reader, uint32_t writer)
{
    // An instruction that ends a stretch reads its sources before it does so.
    bool breaks = sb_breaks_stretch(flow, reader);
    return flow->facts[reader].stretch - breaks == flow->facts[writer].stretch && (breaks || !movable[reader]);
}

const bool *sb_movable(sb_arena *scratch, const sb_flow *flow)
{
    const sb_instruction *code = flow->function->instructions.items;
    uint32_t count = flow->function->instructions.count;
    bool *movable = SB_NEW(scratch, bool, count);
    SB_EACH (index, flow->order)
        movable[*index] = flow->facts[*index].is_live && sb_only_computes(&code[*index]);
    // Merged values first, since a loop's reader can stand before its writer.
    SB_EACH (index, flow->order) {
        for (uint32_t k = 0; flow->facts[*index].is_live && k <= code[*index].source_count; k++) {
            sb_writers reach = flow->facts[*index].reaches[k];
            for (uint32_t i = 0; reach.count > 1 && i < reach.count; i++)
                if (reach.writers[i] < count && movable[reach.writers[i]] &&
                    leads_to_join(&flow->graph, reach.writers[i]))
                    movable[reach.writers[i]] = false;
        }
    }
    for (uint32_t position = flow->order.count; position-- > 0;) {
        uint32_t reader = flow->order.items[position];
        for (uint32_t k = 0; flow->facts[reader].is_live && k <= code[reader].source_count; k++) {
            sb_writers reach = flow->facts[reader].reaches[k];
            for (uint32_t i = 0; i < reach.count; i++)
                if (reach.writers[i] < count && holds_in_place(flow, movable, reader, reach.writers[i]))
                    movable[reach.writers[i]] = false;
        }
    }
    return movable;
}
