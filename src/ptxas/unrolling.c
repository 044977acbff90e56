// Every copy keeps the loop's exit test, so the way that iterations are shared among the copies affects only how they
// are fused.
#include "ptxas/unrolling.h"

#include "base/bits.h"
#include "ptx/builder.h"
#include "ptxas/induction.h"
#include "ptxas/loops.h"
#include "ptxas/ptxas.h"

enum { MOST_COPIED_INSTRUCTIONS = 1 << 14, MOST_ADDED_INSTRUCTIONS = 1 << 18 };

typedef enum entry {
    ALWAYS,
    IF_ENOUGH_LEFT,
    IF_PAST_THE_END, // the counter starts where the test would already fail, as -1 does for an unsigned one
} entry;

// Copies that run one after another. After the last, the loop goes on with the next group, or this one if it repeats.
typedef struct group {
    uint32_t size;
    entry entry;
    bool repeats;
} group;

typedef struct plan {
    bool is_wanted, cannot_be_copied;
    uint32_t size, copies; // of the body, and of it in the machine code
    uint32_t anchor;       // an instruction with that many copies
    uint32_t period;       // the copies repeat with this period if ptxas has duplicated the whole loop
    sb_indices blocks;
    sb_induction count;
    SB_LIST(group) groups; // the last copy of the last is the loop itself
    // If the test is in the middle of the body, ptxas rotates the loop, which then starts with an iteration's tail.
    bool has_tail;
    uint32_t tail_copy; // the copy that this tail belongs to
    uint32_t back_edge; // the label that the back edge goes to
} plan;

typedef struct copier {
    sb_arena *scratch;
    const sb_flow *flow;
    const sb_instruction *code;
    const sb_decisions *decided;
    const uint32_t *loops;
    plan *plans;         // by the number of the loop
    uint32_t *labels;    // for each block, in the copy being made
    uint32_t *entrances; // for each block that a copy must jump to: a label, plus one
    sb_rewrite rewrite;
    SB_LIST(sb_decision) decisions;
} copier;

static bool needs_copies(const sb_decisions *decided)
{
    SB_EACH (each, decided->copies)
        if (each->is_merged || each->fused_source != decided->copies.items->fused_source)
            return decided->copies.count > 1;
    return false;
}

// Lanes that wait for each other must not be in different copies.
static bool can_be_copied(sb_op op)
{
    return op <= SB_OP_RED || op == SB_OP_BRA || op == SB_OP_LABEL || op == SB_OP_NOP || op == SB_OP_PREFETCH;
}

static bool is_in_tail(const copier *state, const plan *loop, uint32_t index)
{
    const sb_graph *graph = &state->flow->graph;
    return loop->count.test && loop->count.continuation + 1 != state->loops[index] &&
           sb_dominates(graph, loop->count.continuation, graph->block_of[index]);
}

static void measure_loops(copier *state)
{
    const sb_graph *graph = &state->flow->graph;
    for (uint32_t i = 0; i < state->flow->function->instructions.count; i++) {
        plan *loop = &state->plans[state->loops[i]];
        if (!state->loops[i])
            continue;
        if (graph->blocks.items[graph->block_of[i]].first == i)
            SB_PUSH(state->scratch, loop->blocks, graph->block_of[i]);
        loop->size++;
        loop->cannot_be_copied |= !can_be_copied(state->code[i].form.op);
        loop->is_wanted |= needs_copies(&state->decided[i]);
        if (state->decided[i].copies.count > loop->copies) {
            loop->copies = state->decided[i].copies.count;
            loop->anchor = i;
        }
    }
}

// The main copies are the longest run in one loop of the machine code. Returns how many, and how many come before.
static uint32_t main_copies(const sb_decisions *decided, uint32_t *before)
{
    const sb_decision *copies = decided->copies.items;
    uint32_t longest = 0;
    for (uint32_t first = 0, end = 0; first < decided->copies.count; first = end) {
        while (end < decided->copies.count && copies[end].place.size == copies[first].place.size &&
               copies[end].place.first == copies[first].place.first)
            end++;
        if (end - first > longest) {
            longest = end - first;
            *before = first;
        }
    }
    return longest;
}

// ptxas unrolls a short loop in full. Otherwise it emits perhaps a peeled iteration, then a main loop, and then
// remainders of half its size, a quarter and so on. Returns false for any other shape.
static bool arrange(const copier *state, plan *loop)
{
    uint32_t before = 0, main = main_copies(&state->decided[loop->anchor], &before);
    uint32_t left = loop->copies - before - main;
    const sb_induction *count = &loop->count;
    loop->period = loop->copies;
    loop->tail_copy = UINT32_MAX;
    if (count->trips && loop->copies % count->trips == 0) {
        loop->period = count->trips;
        SB_PUSH(state->scratch, loop->groups, (group){count->trips});
        SB_PUSH(state->scratch, loop->groups, (group){1, .repeats = true});
        return true;
    }
    if ((left && !count->test) || (before > 1 && !count->is_fixed))
        return false;
    // The last copy has no sums if they only feed the next iteration.
    if (left && left + 2 == main && !count->is_fixed) {
        left++;
        loop->period++;
    }
    loop->has_tail &= before && !left;
    if (loop->has_tail)
        loop->tail_copy = before - 1;
    if (before)
        SB_PUSH(state->scratch, loop->groups,
                (group){before, count->test && !count->is_fixed && !loop->has_tail ? IF_PAST_THE_END : ALWAYS});
    SB_PUSH(state->scratch, loop->groups, (group){main, left ? IF_ENOUGH_LEFT : ALWAYS, true});
    for (uint32_t size = main / 2; size > 1 && !count->is_fixed; size /= 2) {
        if (size < left) {
            SB_PUSH(state->scratch, loop->groups, (group){size, IF_ENOUGH_LEFT});
            left -= size;
        }
    }
    if (left)
        SB_PUSH(state->scratch, loop->groups, (group){left, ALWAYS, true});
    return left <= 1 || count->is_fixed;
}

static uint32_t new_label(copier *state)
{
    return state->rewrite.function->label_count++;
}

// Records this decision for the instructions emitted since the last call.
static void record(copier *state, sb_decision decision)
{
    while (state->decisions.count < state->rewrite.function->instructions.count)
        SB_PUSH(state->scratch, state->decisions, decision);
}

static void emit_auxiliary(copier *state, sb_form form, const sb_operand *result, const sb_operand *sources,
                           uint32_t count, sb_operand guard)
{
    static const sb_lowering auxiliary = {.is_auxiliary = true};
    sb_emit(&state->rewrite, form, result, sources, count);
    sb_instruction *made = &state->rewrite.function->instructions.items[state->decisions.count];
    made->guard = guard;
    made->lowering = result ? &auxiliary : NULL;
    record(state, (sb_decision){.is_examined = true});
}

static void emit_at_label(copier *state, sb_op op, uint32_t label, sb_operand guard)
{
    emit_auxiliary(state, (sb_form){op}, NULL, &(sb_operand){SB_OPERAND_LABEL, .index = label}, 1, guard);
}

static const sb_operand unguarded;

static sb_operand increased(copier *state, sb_operand operand, sb_type type, uint64_t amount)
{
    unsigned bits = sb_type_bits(type);
    operand.type = bits == 16 ? SB_TYPE_S16 : bits == 32 ? SB_TYPE_S32 : SB_TYPE_S64;
    sb_operand terms[] = {operand, {SB_OPERAND_IMMEDIATE, operand.type, .value = amount & sb_low_bits(bits)}};
    sb_operand sum = sb_new_register(&state->rewrite, operand.type);
    emit_auxiliary(state, (sb_form){SB_OP_ADD, operand.type}, &sum, terms, 2, unguarded);
    sum.type = type;
    return sum;
}

// A guard that holds if the loop's test would end it, with these amounts added to the counter and to the bound.
static sb_operand exit_condition(copier *state, const sb_induction *count, uint64_t to_counter, uint64_t to_bound)
{
    sb_type type = count->test->form.type;
    sb_operand sides[2], outcome = sb_new_register(&state->rewrite, SB_TYPE_PRED);
    sides[count->tested] = increased(state, count->counter, type, to_counter);
    sides[!count->tested] = to_bound ? increased(state, count->bound, type, to_bound) : count->bound;
    emit_auxiliary(state, count->test->form, &outcome, sides, 2, unguarded);
    outcome.negated = !count->exits_if;
    return outcome;
}

static void emit_entry(copier *state, const plan *loop, const group *copies, uint32_t otherwise)
{
    const sb_induction *count = &loop->count;
    if (!count->test)
        return;
    if (copies->entry == IF_PAST_THE_END) {
        // ptxas first moves the bound, so that the test is of the counter just after its step.
        sb_operand is_not = exit_condition(state, count, 0, count->step - count->offset);
        is_not.negated ^= true;
        emit_at_label(state, SB_OP_BRA, otherwise, is_not);
    }
    for (uint32_t iteration = 0; copies->entry == IF_ENOUGH_LEFT && iteration + 1 < copies->size; iteration++)
        emit_at_label(state, SB_OP_BRA, otherwise,
                      exit_condition(state, count, count->offset + iteration * count->step, 0));
}

static sb_decision decision_in_copy(const copier *state, const plan *loop, uint32_t index, uint32_t copy)
{
    const sb_decisions *decided = &state->decided[index];
    if (loop->groups.count && loop->has_tail && is_in_tail(state, loop, index) &&
        decided->copies.count + 1 == loop->copies)
        return sb_common_decision(decided, copy + 1 < loop->copies ? copy : loop->tail_copy, loop->copies);
    return loop->groups.count && decided->copies.count == loop->copies ? sb_common_decision(decided, copy, loop->period)
                                                                       : sb_common_decision(decided, 0, 1);
}

static void keep_jump(copier *state, const sb_instruction *branch, uint32_t label)
{
    state->rewrite.origin = branch;
    emit_at_label(state, SB_OP_BRA, label, branch->guard);
}

static bool may_fall_through(const copier *state, const sb_node *block)
{
    const sb_instruction *last = &state->code[block->end - 1];
    SB_EACH (successor, block->successors)
        if (state->flow->graph.blocks.items[*successor].first == block->end)
            return last->form.op != SB_OP_BRA || last->guard.kind;
    return false;
}

// `labels` holds the labels of this copy's blocks. The header's is that of the next copy.
static void copy_block(copier *state, const plan *loop, uint32_t number, uint32_t copy)
{
    const sb_graph *graph = &state->flow->graph;
    const sb_node *block = &graph->blocks.items[number];
    uint32_t own = state->loops[block->first];
    if (number != own - 1)
        emit_at_label(state, SB_OP_LABEL, state->labels[number], unguarded);
    if (copy == loop->tail_copy && number == loop->count.continuation)
        emit_at_label(state, SB_OP_BRA, state->entrances[number] - 1, unguarded);
    for (uint32_t i = block->first; i < block->end; i++) {
        const sb_instruction *instruction = &state->code[i];
        uint32_t target = instruction->form.op == SB_OP_BRA ? graph->block_of_label[instruction->sources[0].index] : 0;
        if (instruction->form.op == SB_OP_BRA && state->loops[graph->blocks.items[target].first] == own)
            keep_jump(state, instruction, state->labels[target]);
        else if (instruction->form.op != SB_OP_LABEL)
            sb_keep(&state->rewrite, instruction);
        record(state, decision_in_copy(state, loop, i, copy));
    }
    if (may_fall_through(state, block))
        emit_at_label(state, SB_OP_BRA,
                      state->loops[block->end] == own ? state->labels[number + 1] : state->entrances[number + 1] - 1,
                      unguarded);
}

static void copy_body(copier *state, const plan *loop, uint32_t header, uint32_t copy, uint32_t next)
{
    SB_EACH (number, loop->blocks)
        state->labels[*number] = *number == header ? next : new_label(state);
    copy_block(state, loop, header, copy);
    SB_EACH (number, loop->blocks)
        if (*number != header)
            copy_block(state, loop, *number, copy);
}

// All but the last copy, which is the loop itself and follows.
static void emit_copies(copier *state, const plan *loop, uint32_t header)
{
    const group *last = &loop->groups.items[loop->groups.count - 1];
    uint32_t copy = 0, start = loop->groups.count == 1 ? loop->back_edge : new_label(state);
    SB_EACH (copies, loop->groups) {
        uint32_t following = copies + 1 == last ? loop->back_edge : new_label(state);
        state->rewrite.origin = loop->count.test ? loop->count.test : state->rewrite.origin;
        emit_at_label(state, SB_OP_LABEL, start, unguarded);
        emit_entry(state, loop, copies, following);
        for (uint32_t i = 1; i < copies->size; i++) {
            uint32_t next = new_label(state);
            copy_body(state, loop, header, copy++, next);
            emit_at_label(state, SB_OP_LABEL, next, unguarded);
        }
        if (copies != last)
            copy_body(state, loop, header, copy++, copies->repeats ? start : following);
        start = following;
    }
}

static void keep_block(copier *state, uint32_t number)
{
    const sb_graph *graph = &state->flow->graph;
    const sb_node *block = &graph->blocks.items[number];
    uint32_t own = state->loops[block->first], i = block->first;
    const plan *loop = &state->plans[own];
    state->rewrite.origin = &state->code[i];
    if (state->entrances[number])
        emit_at_label(state, SB_OP_LABEL, state->entrances[number] - 1, unguarded);
    if (loop->groups.count && number == own - 1) {
        if (state->code[i].form.op == SB_OP_LABEL)
            sb_keep(&state->rewrite, &state->code[i++]);
        record(state, (sb_decision){.is_examined = true});
        emit_copies(state, loop, number);
    }
    for (; i < block->end; i++) {
        const sb_instruction *instruction = &state->code[i];
        if (loop->groups.count && instruction->form.op == SB_OP_BRA &&
            graph->block_of_label[instruction->sources[0].index] == own - 1)
            keep_jump(state, instruction, loop->back_edge);
        else
            sb_keep(&state->rewrite, instruction);
        record(state, decision_in_copy(state, loop, i, loop->period - 1));
    }
    if (loop->groups.count && number + 1 == own - 1 && may_fall_through(state, block))
        emit_at_label(state, SB_OP_BRA, loop->back_edge, unguarded);
}

// Returns whether any loop is to be copied.
static bool make_plans(copier *state)
{
    const sb_graph *graph = &state->flow->graph;
    uint64_t added = 0;
    for (uint32_t number = 1; number <= graph->blocks.count; number++) {
        plan *loop = &state->plans[number];
        uint64_t size = (uint64_t)loop->size * loop->copies;
        if (!loop->is_wanted || loop->cannot_be_copied || size > MOST_COPIED_INSTRUCTIONS ||
            added > MOST_ADDED_INSTRUCTIONS)
            continue;
        loop->count = sb_induction_of(state->flow, state->loops, number);
        SB_EACH (block, loop->blocks)
            for (uint32_t i = graph->blocks.items[*block].first; i < graph->blocks.items[*block].end; i++)
                loop->has_tail |= state->decided[i].copies.count + 1 == loop->copies && is_in_tail(state, loop, i);
        if (!arrange(state, loop)) {
            loop->groups.count = 0;
            continue;
        }
        added += size;
        loop->back_edge = new_label(state);
        if (loop->has_tail)
            state->entrances[loop->count.continuation] = new_label(state) + 1;
        SB_EACH (block, loop->blocks)
            if (may_fall_through(state, &graph->blocks.items[*block]) &&
                state->loops[graph->blocks.items[*block].end] != number)
                state->entrances[*block + 1] = new_label(state) + 1;
    }
    return added;
}

const sb_decision *sb_unroll_loops(sb_arena *arena, sb_arena *scratch, const sb_flow *flow, const sb_decisions *decided,
                                   sb_function *function)
{
    uint32_t blocks = flow->graph.blocks.count;
    copier state = {scratch,
                    flow,
                    flow->function->instructions.items,
                    decided,
                    sb_innermost_loops(scratch, flow),
                    SB_NEW(scratch, plan, blocks + 1),
                    SB_NEW(scratch, uint32_t, blocks),
                    SB_NEW(scratch, uint32_t, blocks),
                    {arena, function}};
    measure_loops(&state);
    if (make_plans(&state)) {
        state.rewrite = sb_rewrite_start(arena, function);
        for (uint32_t number = 0; number < blocks; number++)
            keep_block(&state, number);
    } else {
        for (uint32_t i = 0; i < function->instructions.count; i++)
            SB_PUSH(scratch, state.decisions, sb_common_decision(&decided[i], 0, 1));
    }
    return state.decisions.items;
}
