#include "passes/flow.h"

#include "base/bits.h"
#include "meaning/meaning.h"
#include "passes/fold.h"

// Past these, the answers only get more cautious.
enum { MOST_ROUNDS = 16, MOST_SWEEPS = 16, MOST_VISITS = 100 * 1000 * 1000 };

typedef SB_LIST(uint32_t) numbers;

typedef struct block {
    uint32_t first, end, rank;
    numbers successors, predecessors;
    bool is_reached;
    uint64_t visited; // by which search
} block;

typedef struct analysis {
    sb_arena *arena;
    sb_flow flow;
    const sb_instruction *code;
    uint32_t count;
    SB_LIST(block) blocks;
    uint32_t *block_of, *block_of_label;
    numbers *writers; // of each register, in order
    numbers stack, found;
    uint64_t searches, visits;
} analysis;

static const sb_operand *source_of(const sb_instruction *instruction, uint32_t source)
{
    return source < instruction->source_count ? &instruction->sources[source] : &instruction->guard;
}

static bool constant_result(const sb_flow *flow, uint32_t writer, uint32_t index, uint64_t *bits)
{
    if (writer >= flow->function->instructions.count || !flow->facts[writer].is_constant)
        return false;
    const sb_operand *first = flow->function->instructions.items[writer].results;
    *bits = flow->facts[writer].constants[first->kind != SB_OPERAND_REGISTER || first->index != index];
    return true;
}

bool sb_constant_source(const sb_flow *flow, uint32_t instruction, uint32_t source, uint64_t *bits)
{
    const sb_operand *operand = source_of(&flow->function->instructions.items[instruction], source);
    sb_reach reach = flow->facts[instruction].reaches[source];
    uint64_t value = operand->value;
    if (operand->kind != SB_OPERAND_IMMEDIATE && !reach.count)
        return false;
    for (uint32_t i = 0; i < reach.count; i++) {
        uint64_t each;
        if (!constant_result(flow, reach.writers[i], operand->index, &each) || (i && each != value))
            return false;
        value = each;
    }
    *bits = (value ^ operand->negated) & sb_low_bits(sb_type_bits(operand->type));
    return true;
}

int64_t sb_sole_writer(const sb_flow *flow, uint32_t instruction, uint32_t source)
{
    const sb_fact *reader = &flow->facts[instruction];
    sb_reach reach = reader->reaches[source];
    if (reach.count != 1 || reach.writers[0] >= flow->function->instructions.count)
        return SB_NOWHERE;
    const sb_fact *writer = &flow->facts[reach.writers[0]];
    if (!writer->is_reached || writer->is_guarded || writer->position >= reader->position)
        return SB_NOWHERE;
    uint32_t passed = reader->block;
    while (passed > writer->block)
        passed = flow->dominators[passed];
    return passed == writer->block ? (int64_t)reach.writers[0] : SB_NOWHERE;
}

bool sb_reads_source(const sb_flow *flow, uint32_t instruction, uint32_t source)
{
    uint64_t first;
    return flow->function->instructions.items[instruction].form.op != SB_OP_SELP || source > 1 ||
           !sb_constant_source(flow, instruction, 2, &first) || source == !first;
}

static bool ends_block(sb_op op)
{
    return op == SB_OP_BRA || op == SB_OP_BRX || op == SB_OP_RET || op == SB_OP_EXIT || op == SB_OP_TRAP;
}

static void find_blocks(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++) {
        const sb_instruction *instruction = &state->code[i];
        if (!i || instruction->form.op == SB_OP_LABEL || ends_block(instruction[-1].form.op))
            SB_PUSH(state->arena, state->blocks, (block){i});
        uint32_t current = state->block_of[i] = state->blocks.count - 1;
        state->blocks.items[current].end = i + 1;
        if (instruction->form.op == SB_OP_LABEL)
            state->block_of_label[instruction->sources[0].index] = current;
    }
}

// A parameter in a register has a writer past the end of the code.
static void find_writers(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++) {
        const sb_instruction *instruction = &state->code[i];
        state->flow.facts[i].reaches = SB_NEW(state->arena, sb_reach, instruction->source_count + 1);
        state->flow.facts[i].is_guarded = instruction->guard.kind;
        for (uint32_t k = 0; k < instruction->result_count; k++)
            if (instruction->results[k].kind == SB_OPERAND_REGISTER)
                SB_PUSH(state->arena, state->writers[instruction->results[k].index], i);
    }
    SB_EACH (parameter, state->flow.function->parameters)
        if (parameter->kind == SB_OPERAND_REGISTER)
            SB_PUSH(state->arena, state->writers[parameter->index], state->count);
    for (uint32_t i = 0; i < state->flow.function->registers.count; i++)
        state->flow.writer_counts[i] = state->writers[i].count;
}

static bool never_runs(const analysis *state, uint32_t index)
{
    uint64_t runs;
    return sb_constant_source(&state->flow, index, state->code[index].source_count, &runs) && !runs;
}

static void add_edge(analysis *state, uint32_t from, uint32_t to)
{
    block *source = &state->blocks.items[from];
    block *target = &state->blocks.items[to];
    if (source->successors.count && source->successors.items[source->successors.count - 1] == to)
        return;
    SB_PUSH(state->arena, source->successors, to);
    SB_PUSH(state->arena, target->predecessors, from);
    if (!target->is_reached)
        SB_PUSH(state->arena, state->stack, to);
    target->is_reached = true;
}

static void follow_edges(analysis *state)
{
    SB_EACH (each, state->blocks) {
        each->is_reached = each == state->blocks.items;
        each->successors.count = each->predecessors.count = 0;
    }
    for (uint32_t i = 0; i < state->count; i++)
        state->flow.facts[i].is_reached = false;
    SB_PUSH(state->arena, state->stack, 0);
    while (state->stack.count) {
        uint32_t current = state->stack.items[--state->stack.count];
        uint32_t last = state->blocks.items[current].end - 1;
        for (uint32_t i = state->blocks.items[current].first; i <= last; i++)
            state->flow.facts[i].is_reached = !never_runs(state, i);
        const sb_instruction *ending = &state->code[last];
        bool leaves = ends_block(ending->form.op) && state->flow.facts[last].is_reached;
        for (uint32_t i = 0; leaves && i < ending->source_count; i++)
            if (ending->sources[i].kind == SB_OPERAND_LABEL)
                add_edge(state, current, state->block_of_label[ending->sources[i].index]);
        if ((!leaves || state->flow.facts[last].is_guarded) && current + 1 < state->blocks.count)
            add_edge(state, current, current + 1);
    }
}

// Notes the writers in a block before `end`, latest first. Returns whether one of them hides all that came earlier.
static bool search_block(analysis *state, const numbers *writers, const block *searched, uint32_t end)
{
    uint32_t low = 0;
    for (uint32_t high = writers->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (writers->items[middle] < end)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low && writers->items[low - 1] >= searched->first; low--, state->visits++) {
        const sb_fact *fact = &state->flow.facts[writers->items[low - 1]];
        if (!fact->is_reached)
            continue;
        SB_PUSH(state->arena, state->found, writers->items[low - 1]);
        if (!fact->is_guarded)
            return true;
    }
    return false;
}

static sb_reach search_writers(analysis *state, uint32_t reader, uint32_t index)
{
    const numbers *writers = &state->writers[index];
    if (writers->count < 2 || state->visits > MOST_VISITS)
        return (sb_reach){writers->items, writers->count};
    state->searches++;
    state->found.count = 0;
    if (!search_block(state, writers, &state->blocks.items[state->block_of[reader]], reader))
        SB_PUSH(state->arena, state->stack, state->block_of[reader]);
    while (state->stack.count) {
        const block *current = &state->blocks.items[state->stack.items[--state->stack.count]];
        if (current == state->blocks.items && writers->items[writers->count - 1] == state->count)
            SB_PUSH(state->arena, state->found, state->count);
        SB_EACH (predecessor, current->predecessors) {
            block *earlier = &state->blocks.items[*predecessor];
            if (earlier->visited != state->searches && !search_block(state, writers, earlier, earlier->end))
                SB_PUSH(state->arena, state->stack, *predecessor);
            earlier->visited = state->searches;
            state->visits++;
        }
    }
    uint32_t *kept = SB_NEW(state->arena, uint32_t, state->found.count);
    for (uint32_t i = 0; i < state->found.count; i++)
        kept[i] = state->found.items[i];
    return (sb_reach){kept, state->found.count};
}

static void find_reaches(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++) {
        for (uint32_t k = 0; state->flow.facts[i].is_reached && k <= state->code[i].source_count; k++) {
            const sb_operand *operand = source_of(&state->code[i], k);
            if (operand->kind == SB_OPERAND_REGISTER)
                state->flow.facts[i].reaches[k] = search_writers(state, i, operand->index);
        }
    }
}

static bool fold(analysis *state, uint32_t index)
{
    const sb_instruction *instruction = &state->code[index];
    sb_fact *fact = &state->flow.facts[index];
    if (!fact->is_reached || fact->is_constant || !instruction->result_count ||
        instruction->result_count > SB_COUNT(fact->constants) || instruction->source_count > SB_MOST_SOURCES)
        return false;
    uint64_t sources[SB_MOST_SOURCES] = {0};
    unsigned known = 0;
    for (uint32_t i = 0; i < instruction->source_count; i++)
        known |= (unsigned)sb_constant_source(&state->flow, index, i, &sources[i]) << i;
    return fact->is_constant = known && sb_fold(instruction, sources, known, fact->constants);
}

// Returns whether that has settled a guard.
static bool find_constants(analysis *state)
{
    bool changed = true;
    for (int sweep = 0; changed && sweep < MOST_SWEEPS; sweep++) {
        changed = false;
        for (uint32_t i = 0; i < state->count; i++)
            changed |= fold(state, i);
    }
    bool settled = false;
    for (uint32_t i = 0; i < state->count; i++) {
        uint64_t runs;
        if (state->flow.facts[i].is_guarded &&
            sb_constant_source(&state->flow, i, state->code[i].source_count, &runs)) {
            state->flow.facts[i].is_guarded = false;
            settled = true;
        }
    }
    return settled;
}

static bool only_computes(const sb_instruction *instruction)
{
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_LD)
        return form->order == SB_MOD_NONE || form->order == SB_MOD_WEAK;
    return form->op <= SB_OP_ISSPACEP && !sb_has(form, SB_FLAG_CC);
}

static void mark_live(analysis *state, uint32_t index)
{
    if (index < state->count && state->flow.facts[index].is_reached && !state->flow.facts[index].is_live) {
        state->flow.facts[index].is_live = true;
        SB_PUSH(state->arena, state->stack, index);
    }
}

static void find_live(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++)
        if (!only_computes(&state->code[i]))
            mark_live(state, i);
    SB_EACH (result, state->flow.function->returns)
        for (uint32_t i = 0; result->kind == SB_OPERAND_REGISTER && i < state->writers[result->index].count; i++)
            mark_live(state, state->writers[result->index].items[i]);
    while (state->stack.count) {
        uint32_t reader = state->stack.items[--state->stack.count];
        for (uint32_t k = 0; k <= state->code[reader].source_count; k++) {
            sb_reach reach = state->flow.facts[reader].reaches[k];
            for (uint32_t i = 0; i < reach.count && sb_reads_source(&state->flow, reader, k); i++)
                mark_live(state, reach.writers[i]);
        }
    }
}

// ptxas turns these into branches or calls before it fuses.
static bool breaks_stretch(const sb_instruction *instruction, const sb_fact *fact)
{
    const sb_form *form = &instruction->form;
    bool is_approximate = sb_is_approximate(form);
    switch (form->op) {
    case SB_OP_CALL:
    case SB_OP_MEMBAR: return true;
    case SB_OP_DIV:
    case SB_OP_REM:
        return sb_kind_of(form->type) == SB_KIND_FLOAT ? !is_approximate
                                                       : sb_type_bits(form->type) != 32 && !fact->is_constant;
    case SB_OP_RCP:
    case SB_OP_SQRT: return !is_approximate;
    case SB_OP_RSQRT: return form->type == SB_TYPE_F64 && !sb_has(form, SB_FLAG_FTZ);
    default: return fact->is_guarded && form->op > SB_OP_ISSPACEP && form->op != SB_OP_BRA;
    }
}

// The block that always follows this one, and follows no other; or NULL.
static block *sequel_of(const analysis *state, const block *current)
{
    if (current->successors.count != 1 || !current->successors.items[0])
        return NULL;
    block *next = &state->blocks.items[current->successors.items[0]];
    return next->predecessors.count == 1 ? next : NULL;
}

// Lists the blocks reached so that each comes before its successors, but for those that it reaches by looping back.
static numbers rank_blocks(analysis *state)
{
    numbers ranked = {0};
    uint32_t *followed = SB_NEW(state->arena, uint32_t, state->blocks.count);
    state->blocks.items[0].visited = ++state->searches;
    SB_PUSH(state->arena, state->stack, 0);
    while (state->stack.count) {
        uint32_t top = state->stack.items[state->stack.count - 1];
        const numbers *successors = &state->blocks.items[top].successors;
        if (followed[top] == successors->count) {
            SB_PUSH(state->arena, ranked, top);
            state->stack.count--;
            continue;
        }
        uint32_t next = successors->items[followed[top]++];
        if (state->blocks.items[next].visited != state->searches)
            SB_PUSH(state->arena, state->stack, next);
        state->blocks.items[next].visited = state->searches;
    }
    for (uint32_t i = 0, k = ranked.count - 1; i < k; i++, k--) {
        uint32_t swapped = ranked.items[i];
        ranked.items[i] = ranked.items[k];
        ranked.items[k] = swapped;
    }
    return ranked;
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
static void find_dominators(analysis *state, const numbers *ranked)
{
    uint32_t *dominators = state->flow.dominators = SB_NEW(state->arena, uint32_t, ranked->count);
    for (uint32_t rank = 0; rank < ranked->count; rank++) {
        state->blocks.items[ranked->items[rank]].rank = rank;
        dominators[rank] = rank ? UINT32_MAX : 0;
    }
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t rank = 1; rank < ranked->count; rank++) {
            uint32_t common = UINT32_MAX;
            SB_EACH (predecessor, state->blocks.items[ranked->items[rank]].predecessors) {
                uint32_t earlier = state->blocks.items[*predecessor].rank;
                if (dominators[earlier] != UINT32_MAX)
                    common = common == UINT32_MAX ? earlier : common_dominator(dominators, common, earlier);
            }
            changed |= dominators[rank] != common;
            dominators[rank] = common;
        }
    }
}

static void find_stretches(analysis *state, const numbers *ranked)
{
    sb_flow *flow = &state->flow;
    uint32_t stretch = 0;
    const block *previous = NULL;
    SB_EACH (number, *ranked) {
        const block *current = &state->blocks.items[*number];
        stretch += !previous || sequel_of(state, previous) != current;
        for (uint32_t i = current->first; i < current->end; i++) {
            sb_fact *fact = &flow->facts[i];
            if (!fact->is_reached)
                continue;
            stretch += fact->is_live && breaks_stretch(&state->code[i], fact);
            fact->stretch = stretch;
            fact->block = current->rank;
            fact->position = flow->order.count;
            SB_PUSH(state->arena, flow->order, i);
        }
        previous = current;
    }
}

sb_flow sb_flow_of(sb_arena *scratch, const sb_function *function)
{
    uint32_t count = function->instructions.count;
    analysis state = {
        scratch,
        {function, SB_NEW(scratch, sb_fact, count),
         .writer_counts = SB_NEW(scratch, uint32_t, function->registers.count)},
        function->instructions.items,
        count,
        .block_of = SB_NEW(scratch, uint32_t, count),
        .block_of_label = SB_NEW(scratch, uint32_t, function->label_count),
        .writers = SB_NEW(scratch, numbers, function->registers.count),
    };
    find_blocks(&state);
    if (!state.blocks.count)
        return state.flow;
    find_writers(&state);
    for (int round = 0;; round++) {
        follow_edges(&state);
        find_reaches(&state);
        if (round == MOST_ROUNDS || !find_constants(&state))
            break;
    }
    find_live(&state);
    numbers ranked = rank_blocks(&state);
    find_dominators(&state, &ranked);
    find_stretches(&state, &ranked);
    return state.flow;
}
