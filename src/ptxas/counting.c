#include "ptxas/counting.h"

#include "base/bits.h"
#include "ptxas/fold.h"

enum { MOST_PASSES = 256, LONGEST_CHAIN = 8 };

typedef struct loop_view {
    const sb_flow *flow;
    const uint32_t *loops;
    uint32_t loop;
} loop_view;

// An operand as its loop's pass begins, plus a constant.
typedef struct linear {
    uint32_t reader, source;
    uint64_t offset;
} linear;

static bool holds(const loop_view *view, int64_t index)
{
    return index >= 0 && index < view->flow->function->instructions.count && view->loops[index] == view->loop;
}

// Goes back from an instruction's result to its source, if it is a move or adds a constant.
static bool undo(const loop_view *view, uint32_t writer, linear *value)
{
    const sb_form *form = &view->flow->function->instructions.items[writer].form;
    uint64_t added = 0;
    bool adds = form->op == SB_OP_ADD && !form->flags && sb_constant_source(view->flow, writer, 1, &added);
    *value = (linear){writer, 0, value->offset + added};
    return sb_kind_of(form->type) < SB_KIND_FLOAT && !view->flow->facts[writer].is_guarded &&
           (adds || (form->op == SB_OP_MOV && !form->vector));
}

static bool go_to_start(const loop_view *view, linear *value)
{
    for (int i = 0; i < LONGEST_CHAIN; i++) {
        int64_t writer = sb_sole_writer(view->flow, value->reader, value->source);
        if (!holds(view, writer))
            return true;
        if (!undo(view, (uint32_t)writer, value))
            return false;
    }
    return false;
}

static const sb_operand *operand_of(const loop_view *view, linear value)
{
    return &view->flow->function->instructions.items[value.reader].sources[value.source];
}

static uint32_t writers_inside(const loop_view *view, linear value, uint32_t *last)
{
    sb_writers reach = view->flow->facts[value.reader].reaches[value.source];
    uint32_t count = 0;
    for (uint32_t i = 0; i < reach.count; i++) {
        if (holds(view, reach.writers[i])) {
            *last = reach.writers[i];
            count++;
        }
    }
    return count;
}

static bool starts_constant(const loop_view *view, linear value, uint64_t *start)
{
    sb_writers reach = view->flow->facts[value.reader].reaches[value.source];
    uint32_t outside = reach.count == 2 ? reach.writers[holds(view, reach.writers[0])] : UINT32_MAX;
    if (outside >= view->flow->function->instructions.count || !view->flow->facts[outside].is_constant)
        return false;
    *start = view->flow->facts[outside].constants[0];
    return true;
}

static void count_passes(const loop_view *view, linear counter, sb_count *count)
{
    uint64_t start, sources[2], outcomes[2];
    count->is_fixed = count->bound.kind == SB_OPERAND_IMMEDIATE && starts_constant(view, counter, &start);
    sources[!count->tested] = count->bound.value;
    for (uint32_t pass = 0; count->is_fixed && !count->passes && pass < MOST_PASSES; pass++) {
        sources[count->tested] =
            (start + count->offset + pass * count->step) & sb_low_bits(sb_type_bits(count->test->form.type));
        if (sb_fold(count->test, sources, 3, outcomes) && (outcomes[0] & 1) == count->leaves_if)
            count->passes = pass + 1;
    }
}

static bool runs_every_pass(const loop_view *view, uint32_t index)
{
    const sb_graph *graph = &view->flow->graph;
    SB_EACH (last, graph->blocks.items[view->loop - 1].predecessors)
        if (holds(view, graph->blocks.items[*last].first) && !sb_dominates(graph, graph->block_of[index], *last))
            return false;
    return true;
}

static bool find_counter(const loop_view *view, uint32_t test, sb_count *count)
{
    linear counter = {test, count->tested}, bound = {test, !count->tested}, next = {0};
    uint32_t stepper = 0, unused;
    count->bound = *operand_of(view, bound);
    if (sb_constant_source(view->flow, test, bound.source, &count->bound.value))
        count->bound.kind = SB_OPERAND_IMMEDIATE;
    else if (writers_inside(view, bound, &unused))
        return false;
    if (!go_to_start(view, &counter) || writers_inside(view, counter, &stepper) != 1 ||
        !runs_every_pass(view, stepper) || !undo(view, stepper, &next) || !go_to_start(view, &next))
        return false;
    count->counter = *operand_of(view, counter);
    count->counter.type = count->test->form.type;
    count->offset = counter.offset;
    count->step = next.offset;
    if (operand_of(view, next)->kind != SB_OPERAND_REGISTER || operand_of(view, next)->index != count->counter.index)
        return false;
    count_passes(view, counter, count);
    return true;
}

// The conditional branch that leaves the loop last in a pass.
static int64_t last_exit(const loop_view *view)
{
    const sb_flow *flow = view->flow;
    int64_t last = SB_NOWHERE;
    SB_EACH (index, flow->order) {
        const sb_basic_block *block = &flow->graph.blocks.items[flow->graph.block_of[*index]];
        if (!holds(view, *index) || *index != block->end - 1)
            continue;
        SB_EACH (successor, block->successors)
            if (!holds(view, flow->graph.blocks.items[*successor].first))
                last = *index;
    }
    return last;
}

sb_count sb_count_of(const sb_flow *flow, const uint32_t *loops, uint32_t loop)
{
    const sb_instruction *code = flow->function->instructions.items;
    loop_view view = {flow, loops, loop};
    int64_t branch = last_exit(&view);
    if (branch == SB_NOWHERE || code[branch].form.op != SB_OP_BRA)
        return (sb_count){0};
    int64_t test = sb_sole_writer(flow, (uint32_t)branch, code[branch].source_count);
    if (!holds(&view, test) || code[test].form.op != SB_OP_SETP || code[test].source_count != 2 ||
        code[test].result_count != 1 || sb_kind_of(code[test].form.type) >= SB_KIND_FLOAT)
        return (sb_count){0};
    uint32_t target = flow->graph.blocks.items[flow->graph.block_of_label[code[branch].sources[0].index]].first;
    uint32_t sequel = flow->graph.block_of[holds(&view, target) ? target : (uint32_t)branch + 1];
    for (uint32_t tested = 0; tested < 2; tested++) {
        sb_count count = {&code[test], tested, .leaves_if = holds(&view, target) == code[branch].guard.negated, sequel};
        if (find_counter(&view, (uint32_t)test, &count))
            return count;
    }
    return (sb_count){0};
}
