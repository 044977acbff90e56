// Every copy keeps the loop's own way out, so how the passes are shared among the copies decides nothing but which
// verdicts they get.
#include "ptxas/copies.h"

#include "base/bits.h"
#include "ptx/builder.h"
#include "ptxas/counting.h"
#include "ptxas/unrolling.h"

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
    bool is_wanted, is_barred;
    uint32_t size, copies; // of the body, and of it in the machine code
    uint32_t anchor;       // an instruction that has that many
    uint32_t period;       // after which they are the same again, since ptxas has the whole loop more than once
    sb_numbers blocks;
    sb_count count;
    SB_LIST(group) groups; // the last copy of the last is the loop itself
    // If the test is in the middle of the body, ptxas begins its main loop there, with the tail of one pass.
    bool has_tail;
    uint32_t tail_copy; // the one whose tail that is
    uint32_t round;     // the label where that goes for another pass
} plan;

typedef struct copier {
    sb_arena *scratch;
    const sb_flow *flow;
    const sb_instruction *code;
    const sb_fates *fates;
    const uint32_t *loops;
    plan *plans;         // by the number of the loop
    uint32_t *labels;    // for each block, in the copy being made
    uint32_t *entrances; // for each block that a copy must jump to: a label, plus one
    sb_rewrite rewrite;
    SB_LIST(sb_verdict) verdicts;
} copier;

static bool needs_copies(const sb_fates *fates)
{
    SB_EACH (each, fates->copies)
        if (each->is_merged || each->fused_source != fates->copies.items->fused_source)
            return fates->copies.count > 1;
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
    return loop->count.test && loop->count.sequel + 1 != state->loops[index] &&
           sb_dominates(graph, loop->count.sequel, graph->block_of[index]);
}

static void survey(copier *state)
{
    const sb_graph *graph = &state->flow->graph;
    for (uint32_t i = 0; i < state->flow->function->instructions.count; i++) {
        plan *loop = &state->plans[state->loops[i]];
        if (!state->loops[i])
            continue;
        if (graph->blocks.items[graph->block_of[i]].first == i)
            SB_PUSH(state->scratch, loop->blocks, graph->block_of[i]);
        loop->size++;
        loop->is_barred |= !can_be_copied(state->code[i].form.op);
        loop->is_wanted |= needs_copies(&state->fates[i]);
        if (state->fates[i].copies.count > loop->copies) {
            loop->copies = state->fates[i].copies.count;
            loop->anchor = i;
        }
    }
}

// The main copies are the longest run in one loop of the machine code. Returns how many, and how many come before.
static uint32_t main_copies(const sb_fates *fates, uint32_t *before)
{
    const sb_verdict *copies = fates->copies.items;
    uint32_t longest = 0;
    for (uint32_t first = 0, end = 0; first < fates->copies.count; first = end) {
        while (end < fates->copies.count && copies[end].place.size == copies[first].place.size &&
               copies[end].place.first == copies[first].place.first)
            end++;
        if (end - first > longest) {
            longest = end - first;
            *before = first;
        }
    }
    return longest;
}

// ptxas unrolls a short loop in full. Otherwise it may peel a pass, has a main loop, and does what is left in groups
// of half the size, a quarter and so on. Returns false for any other shape.
static bool arrange(const copier *state, plan *loop)
{
    uint32_t before = 0, main = main_copies(&state->fates[loop->anchor], &before);
    uint32_t left = loop->copies - before - main;
    const sb_count *count = &loop->count;
    loop->period = loop->copies;
    loop->tail_copy = UINT32_MAX;
    if (count->passes && loop->copies % count->passes == 0) {
        loop->period = count->passes;
        SB_PUSH(state->scratch, loop->groups, (group){count->passes});
        SB_PUSH(state->scratch, loop->groups, (group){1, .repeats = true});
        return true;
    }
    if ((left && !count->test) || (before > 1 && !count->is_fixed))
        return false;
    // The last copy has no sums if they only feed the next pass.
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

// Gives the instructions emitted since the last call this verdict.
static void settle(copier *state, sb_verdict verdict)
{
    while (state->verdicts.count < state->rewrite.function->instructions.count)
        SB_PUSH(state->scratch, state->verdicts, verdict);
}

static void emit_step(copier *state, sb_form form, const sb_operand *result, const sb_operand *sources, uint32_t count,
                      sb_operand guard)
{
    sb_emit(&state->rewrite, form, result, sources, count);
    sb_instruction *made = &state->rewrite.function->instructions.items[state->verdicts.count];
    made->guard = guard;
    made->as_written = result ? state->rewrite.origin : NULL;
    settle(state, (sb_verdict){.is_examined = true});
}

static void emit_at_label(copier *state, sb_op op, uint32_t label, sb_operand guard)
{
    emit_step(state, (sb_form){op}, NULL, &(sb_operand){SB_OPERAND_LABEL, .index = label}, 1, guard);
}

static const sb_operand unguarded;

static sb_operand increased(copier *state, sb_operand operand, sb_type type, uint64_t amount)
{
    unsigned bits = sb_type_bits(type);
    operand.type = bits == 16 ? SB_TYPE_S16 : bits == 32 ? SB_TYPE_S32 : SB_TYPE_S64;
    sb_operand terms[] = {operand, {SB_OPERAND_IMMEDIATE, operand.type, .value = amount & sb_low_bits(bits)}};
    sb_operand sum = sb_new_register(&state->rewrite, operand.type);
    emit_step(state, (sb_form){SB_OP_ADD, operand.type}, &sum, terms, 2, unguarded);
    sum.type = type;
    return sum;
}

// A guard that holds if the loop's test would end it, with these amounts added to the counter and to the bound.
static sb_operand would_leave(copier *state, const sb_count *count, uint64_t to_counter, uint64_t to_bound)
{
    sb_type type = count->test->form.type;
    sb_operand sides[2], outcome = sb_new_register(&state->rewrite, SB_TYPE_PRED);
    sides[count->tested] = increased(state, count->counter, type, to_counter);
    sides[!count->tested] = to_bound ? increased(state, count->bound, type, to_bound) : count->bound;
    emit_step(state, count->test->form, &outcome, sides, 2, unguarded);
    outcome.negated = !count->leaves_if;
    return outcome;
}

static void emit_entry(copier *state, const plan *loop, const group *copies, uint32_t otherwise)
{
    const sb_count *count = &loop->count;
    if (!count->test)
        return;
    if (copies->entry == IF_PAST_THE_END) {
        // ptxas first moves the bound, so that the test is of the counter just after its step.
        sb_operand is_not = would_leave(state, count, 0, count->step - count->offset);
        is_not.negated ^= true;
        emit_at_label(state, SB_OP_BRA, otherwise, is_not);
    }
    for (uint32_t pass = 0; copies->entry == IF_ENOUGH_LEFT && pass + 1 < copies->size; pass++)
        emit_at_label(state, SB_OP_BRA, otherwise, would_leave(state, count, count->offset + pass * count->step, 0));
}

static sb_verdict verdict_in_copy(const copier *state, const plan *loop, uint32_t index, uint32_t copy)
{
    const sb_fates *fates = &state->fates[index];
    if (loop->groups.count && loop->has_tail && is_in_tail(state, loop, index) &&
        fates->copies.count + 1 == loop->copies)
        return sb_verdict_of(fates, copy + 1 < loop->copies ? copy : loop->tail_copy, loop->copies);
    return loop->groups.count && fates->copies.count == loop->copies ? sb_verdict_of(fates, copy, loop->period)
                                                                     : sb_verdict_of(fates, 0, 1);
}

static void keep_jump(copier *state, const sb_instruction *branch, uint32_t label)
{
    state->rewrite.origin = branch;
    emit_at_label(state, SB_OP_BRA, label, branch->guard);
}

static bool may_fall_out(const copier *state, const sb_basic_block *block)
{
    const sb_instruction *last = &state->code[block->end - 1];
    SB_EACH (successor, block->successors)
        if (state->flow->graph.blocks.items[*successor].first == block->end)
            return last->form.op != SB_OP_BRA || last->guard.kind;
    return false;
}

// `labels` has the copy's own blocks, and for the header, where the next pass begins.
static void copy_block(copier *state, const plan *loop, uint32_t number, uint32_t copy)
{
    const sb_graph *graph = &state->flow->graph;
    const sb_basic_block *block = &graph->blocks.items[number];
    uint32_t own = state->loops[block->first];
    if (number != own - 1)
        emit_at_label(state, SB_OP_LABEL, state->labels[number], unguarded);
    if (copy == loop->tail_copy && number == loop->count.sequel)
        emit_at_label(state, SB_OP_BRA, state->entrances[number] - 1, unguarded);
    for (uint32_t i = block->first; i < block->end; i++) {
        const sb_instruction *instruction = &state->code[i];
        uint32_t target = instruction->form.op == SB_OP_BRA ? graph->block_of_label[instruction->sources[0].index] : 0;
        if (instruction->form.op == SB_OP_BRA && state->loops[graph->blocks.items[target].first] == own)
            keep_jump(state, instruction, state->labels[target]);
        else if (instruction->form.op != SB_OP_LABEL)
            sb_keep(&state->rewrite, instruction);
        settle(state, verdict_in_copy(state, loop, i, copy));
    }
    if (may_fall_out(state, block))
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
    uint32_t copy = 0, start = loop->groups.count == 1 ? loop->round : new_label(state);
    SB_EACH (copies, loop->groups) {
        uint32_t following = copies + 1 == last ? loop->round : new_label(state);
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
    const sb_basic_block *block = &graph->blocks.items[number];
    uint32_t own = state->loops[block->first], i = block->first;
    const plan *loop = &state->plans[own];
    state->rewrite.origin = &state->code[i];
    if (state->entrances[number])
        emit_at_label(state, SB_OP_LABEL, state->entrances[number] - 1, unguarded);
    if (loop->groups.count && number == own - 1) {
        if (state->code[i].form.op == SB_OP_LABEL)
            sb_keep(&state->rewrite, &state->code[i++]);
        settle(state, (sb_verdict){.is_examined = true});
        emit_copies(state, loop, number);
    }
    for (; i < block->end; i++) {
        const sb_instruction *instruction = &state->code[i];
        if (loop->groups.count && instruction->form.op == SB_OP_BRA &&
            graph->block_of_label[instruction->sources[0].index] == own - 1)
            keep_jump(state, instruction, loop->round);
        else
            sb_keep(&state->rewrite, instruction);
        settle(state, verdict_in_copy(state, loop, i, loop->period - 1));
    }
    if (loop->groups.count && number + 1 == own - 1 && may_fall_out(state, block))
        emit_at_label(state, SB_OP_BRA, loop->round, unguarded);
}

// Returns whether any loop is to be copied.
static bool make_plans(copier *state)
{
    const sb_graph *graph = &state->flow->graph;
    uint64_t added = 0;
    for (uint32_t number = 1; number <= graph->blocks.count; number++) {
        plan *loop = &state->plans[number];
        uint64_t size = (uint64_t)loop->size * loop->copies;
        if (!loop->is_wanted || loop->is_barred || size > MOST_COPIED_INSTRUCTIONS || added > MOST_ADDED_INSTRUCTIONS)
            continue;
        loop->count = sb_count_of(state->flow, state->loops, number);
        SB_EACH (block, loop->blocks)
            for (uint32_t i = graph->blocks.items[*block].first; i < graph->blocks.items[*block].end; i++)
                loop->has_tail |= state->fates[i].copies.count + 1 == loop->copies && is_in_tail(state, loop, i);
        if (!arrange(state, loop)) {
            loop->groups.count = 0;
            continue;
        }
        added += size;
        loop->round = new_label(state);
        if (loop->has_tail)
            state->entrances[loop->count.sequel] = new_label(state) + 1;
        SB_EACH (block, loop->blocks)
            if (may_fall_out(state, &graph->blocks.items[*block]) &&
                state->loops[graph->blocks.items[*block].end] != number)
                state->entrances[*block + 1] = new_label(state) + 1;
    }
    return added;
}

const sb_verdict *sb_copy_loops(sb_arena *arena, sb_arena *scratch, const sb_flow *flow, const sb_fates *fates,
                                sb_function *function)
{
    uint32_t blocks = flow->graph.blocks.count;
    copier state = {scratch,
                    flow,
                    flow->function->instructions.items,
                    fates,
                    sb_innermost_loops(scratch, flow),
                    SB_NEW(scratch, plan, blocks + 1),
                    SB_NEW(scratch, uint32_t, blocks),
                    SB_NEW(scratch, uint32_t, blocks),
                    {arena, function}};
    survey(&state);
    if (make_plans(&state)) {
        state.rewrite = sb_rewrite_start(arena, function);
        for (uint32_t number = 0; number < blocks; number++)
            keep_block(&state, number);
    } else {
        for (uint32_t i = 0; i < function->instructions.count; i++)
            SB_PUSH(scratch, state.verdicts, sb_verdict_of(&fates[i], 0, 1));
    }
    return state.verdicts.items;
}
