#include "ptxas/loops.h"

#include "ptxas/regions.h"

typedef struct loop {
    const sb_flow *flow;
    uint32_t *headers; // for each block, the header's number plus one
    uint32_t largest, header;
    sb_indices blocks;
} loop;

static bool contains(const loop *body, uint32_t block)
{
    return body->headers[block] == body->header + 1;
}

static bool is_back_edge(const sb_graph *graph, uint32_t from, uint32_t to)
{
    return graph->blocks.items[from].rank >= graph->blocks.items[to].rank;
}

// Gathers the header's natural loop. Returns false unless there is one, and it is small and innermost.
static bool gather(sb_arena *scratch, loop *body)
{
    const sb_graph *graph = &body->flow->graph;
    body->blocks.count = 0;
    SB_PUSH(scratch, body->blocks, body->header);
    body->headers[body->header] = body->header + 1;
    bool loops = false;
    for (uint32_t i = 0; i < body->blocks.count && i < body->largest; i++) {
        uint32_t current = body->blocks.items[i];
        SB_EACH (predecessor, graph->blocks.items[current].predecessors) {
            bool is_back = is_back_edge(graph, *predecessor, current);
            if (is_back && (i || !sb_dominates(graph, current, *predecessor)))
                return false;
            loops |= is_back;
            if ((is_back || i) && !contains(body, *predecessor)) {
                body->headers[*predecessor] = body->header + 1;
                SB_PUSH(scratch, body->blocks, *predecessor);
            }
        }
    }
    return loops && body->blocks.count <= body->largest;
}

// Whether a source is an induction variable, or a copy of one.
static bool is_counter(const loop *body, uint32_t index, uint32_t source)
{
    const sb_function *function = body->flow->function;
    sb_indices reaching = body->flow->facts[index].reaching[source];
    SB_EACH (each, reaching) {
        uint32_t definition = *each;
        if (definition >= function->instructions.count || !contains(body, body->flow->graph.block_of[definition]))
            continue;
        const sb_form *form = &function->instructions.items[definition].form;
        if ((form->op == SB_OP_ADD || form->op == SB_OP_MOV) && sb_kind_of(form->type) < SB_KIND_FLOAT && !form->vector)
            return true;
    }
    return false;
}

static bool is_counted(const loop *body, uint32_t branch)
{
    const sb_instruction *code = body->flow->function->instructions.items;
    int64_t test = sb_sole_definition(body->flow, branch, code[branch].source_count);
    return test != SB_NOWHERE && code[test].form.op == SB_OP_SETP &&
           (is_counter(body, (uint32_t)test, 0) || is_counter(body, (uint32_t)test, 1));
}

static bool is_unrolled(const loop *body)
{
    const sb_flow *flow = body->flow;
    const sb_instruction *code = flow->function->instructions.items;
    uint32_t size = 0;
    uint32_t exits = 0;
    SB_EACH (number, body->blocks) {
        const sb_node *block = &flow->graph.blocks.items[*number];
        for (uint32_t i = block->first; i < block->end; i++) {
            sb_op op = code[i].form.op;
            if (!flow->facts[i].is_live)
                continue;
            if (sb_has(&code[i].form, SB_FLAG_NOUNROLL) || sb_ends_region(flow, i))
                return false;
            size += !flow->facts[i].is_constant && op != SB_OP_MOV && op != SB_OP_LABEL;
        }
        SB_EACH (successor, block->successors)
            if (!contains(body, *successor) && (exits++ || !is_counted(body, block->end - 1)))
                return false;
    }
    return exits && size <= body->largest;
}

static const uint32_t *number_loops(sb_arena *scratch, const sb_flow *flow, uint32_t largest, bool only_unrolled)
{
    uint32_t *loops = SB_NEW(scratch, uint32_t, flow->function->instructions.count);
    loop body = {flow, SB_NEW(scratch, uint32_t, flow->graph.blocks.count), largest};
    SB_EACH (header, flow->graph.reverse_postorder) {
        body.header = *header;
        if (!gather(scratch, &body) || (only_unrolled && !is_unrolled(&body)))
            continue;
        SB_EACH (number, body.blocks)
            for (uint32_t i = flow->graph.blocks.items[*number].first; i < flow->graph.blocks.items[*number].end; i++)
                loops[i] = *header + 1;
    }
    return loops;
}

const uint32_t *sb_unrolled_loops(sb_arena *scratch, const sb_flow *flow, uint32_t largest)
{
    return number_loops(scratch, flow, largest, true);
}

const uint32_t *sb_innermost_loops(sb_arena *scratch, const sb_flow *flow)
{
    return number_loops(scratch, flow, SB_PERHAPS_UNROLLED, false);
}
