#include "ptxas/induction.h"

#include "base/bits.h"
#include "ptxas/fold.h"

enum { MOST_TRIPS = 256, LONGEST_CHAIN = 8 };

typedef struct loop_view {
    const sb_flow *flow;
    const uint32_t *loops;
    uint32_t loop;
} loop_view;

// An operand's value at the start of an iteration, plus a constant.
typedef struct linear {
    uint32_t user, source;
    uint64_t offset;
} linear;

static bool contains(const loop_view *view, int64_t index)
{
    return index >= 0 && index < view->flow->function->instructions.count && view->loops[index] == view->loop;
}

// Goes back from an instruction's result to its source, if it is a move or adds a constant.
static bool step_back(const loop_view *view, uint32_t definition, linear *value)
{
    const sb_form *form = &view->flow->function->instructions.items[definition].form;
    uint64_t added = 0;
    bool adds = form->op == SB_OP_ADD && !form->flags && sb_constant_source(view->flow, definition, 1, &added);
    *value = (linear){definition, 0, value->offset + added};
    return sb_kind_of(form->type) < SB_KIND_FLOAT && !view->flow->facts[definition].is_guarded &&
           (adds || (form->op == SB_OP_MOV && !form->vector));
}

static bool go_to_start(const loop_view *view, linear *value)
{
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        int64_t definition = sb_sole_definition(view->flow, value->user, value->source);
        if (!contains(view, definition))
            return true;
        if (!step_back(view, (uint32_t)definition, value))
            return false;
    }
    return false;
}

static const sb_operand *operand_of(const loop_view *view, linear value)
{
    return &view->flow->function->instructions.items[value.user].sources[value.source];
}

static uint32_t writers_inside(const loop_view *view, linear value, uint32_t *last)
{
    sb_indices reaching = view->flow->facts[value.user].reaching[value.source];
    uint32_t count = 0;
    SB_EACH (each, reaching) {
        if (contains(view, *each)) {
            *last = *each;
            count++;
        }
    }
    return count;
}

static bool starts_constant(const loop_view *view, linear value, uint64_t *start)
{
    sb_indices reaching = view->flow->facts[value.user].reaching[value.source];
    uint32_t outside = reaching.count == 2 ? reaching.items[contains(view, reaching.items[0])] : UINT32_MAX;
    if (outside >= view->flow->function->instructions.count || !view->flow->facts[outside].is_constant)
        return false;
    *start = view->flow->facts[outside].constants[0];
    return true;
}

static void count_trips(const loop_view *view, linear counter, sb_induction *count)
{
    uint64_t start, sources[2], outcomes[2];
    count->is_fixed = count->bound.kind == SB_OPERAND_IMMEDIATE && starts_constant(view, counter, &start);
    sources[!count->tested] = count->bound.value;
    for (uint32_t iteration = 0; count->is_fixed && !count->trips && iteration < MOST_TRIPS; iteration++) {
        sources[count->tested] =
            (start + count->offset + iteration * count->step) & sb_low_bits(sb_type_bits(count->test->form.type));
        if (sb_fold(count->test, sources, 3, outcomes) && (outcomes[0] & 1) == count->exits_if)
            count->trips = iteration + 1;
    }
}

static bool runs_every_iteration(const loop_view *view, uint32_t index)
{
    const sb_graph *graph = &view->flow->graph;
    SB_EACH (last, graph->blocks.items[view->loop - 1].predecessors)
        if (contains(view, graph->blocks.items[*last].first) && !sb_dominates(graph, graph->block_of[index], *last))
            return false;
    return true;
}

static bool find_counter(const loop_view *view, uint32_t test, sb_induction *count)
{
    linear counter = {test, count->tested}, bound = {test, !count->tested}, next = {0};
    uint32_t increment = 0, unused;
    count->bound = *operand_of(view, bound);
    if (sb_constant_source(view->flow, test, bound.source, &count->bound.value))
        count->bound.kind = SB_OPERAND_IMMEDIATE;
    else if (writers_inside(view, bound, &unused))
        return false;
    if (!go_to_start(view, &counter) || writers_inside(view, counter, &increment) != 1 ||
        !runs_every_iteration(view, increment) || !step_back(view, increment, &next) || !go_to_start(view, &next))
        return false;
    count->counter = *operand_of(view, counter);
    count->counter.type = count->test->form.type;
    count->offset = counter.offset;
    count->step = next.offset;
    if (operand_of(view, next)->kind != SB_OPERAND_REGISTER || operand_of(view, next)->index != count->counter.index)
        return false;
    count_trips(view, counter, count);
    return true;
}

// The last of the loop's exit branches.
static int64_t last_exit(const loop_view *view)
{
    const sb_flow *flow = view->flow;
    int64_t last = SB_NOWHERE;
    SB_EACH (index, flow->order) {
        const sb_node *block = &flow->graph.blocks.items[flow->graph.block_of[*index]];
        if (!contains(view, *index) || *index != block->end - 1)
            continue;
        SB_EACH (successor, block->successors)
            if (!contains(view, flow->graph.blocks.items[*successor].first))
                last = *index;
    }
    return last;
}

sb_induction sb_induction_of(const sb_flow *flow, const uint32_t *loops, uint32_t loop)
{
    const sb_instruction *code = flow->function->instructions.items;
    loop_view view = {flow, loops, loop};
    int64_t branch = last_exit(&view);
    if (branch == SB_NOWHERE || code[branch].form.op != SB_OP_BRA)
        return (sb_induction){0};
    int64_t test = sb_sole_definition(flow, (uint32_t)branch, code[branch].source_count);
    if (!contains(&view, test) || code[test].form.op != SB_OP_SETP || code[test].source_count != 2 ||
        code[test].result_count != 1 || sb_kind_of(code[test].form.type) >= SB_KIND_FLOAT)
        return (sb_induction){0};
    uint32_t target = flow->graph.blocks.items[flow->graph.block_of_label[code[branch].sources[0].index]].first;
    uint32_t continuation = flow->graph.block_of[contains(&view, target) ? target : (uint32_t)branch + 1];
    for (uint32_t tested = 0; tested < 2; tested++) {
        sb_induction count = {&code[test], tested, .exits_if = contains(&view, target) == code[branch].guard.negated,
                              continuation};
        if (find_counter(&view, (uint32_t)test, &count))
            return count;
    }
    return (sb_induction){0};
}
