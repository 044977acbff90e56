#include "ptxas/flow.h"

#include "base/bits.h"
#include "ptxas/fold.h"
#include "semantics/semantics.h"

// Past these, the answers only get more cautious.
enum { MOST_ROUNDS = 16, MOST_SWEEPS = 16, MOST_VISITS = 100 * 1000 * 1000 };

typedef struct analysis {
    sb_arena *arena;
    sb_flow flow;
    const sb_instruction *code;
    uint32_t count;
    sb_graph *graph;
    sb_chance *chances;
    sb_numbers *writers; // of each register, in order
    sb_numbers stack, found;
    uint64_t visits;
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
    sb_writers reach = flow->facts[instruction].reaches[source];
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
    sb_writers reach = reader->reaches[source];
    if (reach.count != 1 || reach.writers[0] >= flow->function->instructions.count)
        return SB_NOWHERE;
    const sb_fact *writer = &flow->facts[reach.writers[0]];
    if (!writer->is_reached || writer->is_guarded || writer->position >= reader->position)
        return SB_NOWHERE;
    const sb_graph *graph = &flow->graph;
    return sb_dominates(graph, graph->block_of[reach.writers[0]], graph->block_of[instruction])
               ? (int64_t)reach.writers[0]
               : SB_NOWHERE;
}

// Whether control passes straight from one instruction to the other, and past none of these writers.
static bool passes_no_writer(const sb_flow *flow, uint32_t first, uint32_t second, sb_writers reach)
{
    for (uint32_t i = 0; i < reach.count; i++)
        if (reach.writers[i] >= first && reach.writers[i] < second)
            return false;
    return first <= second && flow->graph.block_of[first] == flow->graph.block_of[second];
}

bool sb_same_value(const sb_flow *flow, uint32_t first, uint32_t first_source, uint32_t second, uint32_t second_source)
{
    const sb_instruction *code = flow->function->instructions.items;
    const sb_operand *one = &code[first].sources[first_source];
    const sb_operand *other = &code[second].sources[second_source];
    if (one->kind != SB_OPERAND_REGISTER || other->kind != SB_OPERAND_REGISTER || one->index != other->index)
        return false;
    int64_t writer = sb_sole_writer(flow, first, first_source);
    return passes_no_writer(flow, first, second, flow->facts[second].reaches[second_source]) ||
           (writer != SB_NOWHERE && writer == sb_sole_writer(flow, second, second_source));
}

bool sb_reads_source(const sb_flow *flow, uint32_t instruction, uint32_t source)
{
    uint64_t first;
    return flow->function->instructions.items[instruction].form.op != SB_OP_SELP || source > 1 ||
           !sb_constant_source(flow, instruction, 2, &first) || source == !first;
}

// A parameter in a register has a writer past the end of the code.
static void find_writers(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++) {
        const sb_instruction *instruction = &state->code[i];
        state->flow.facts[i].reaches = SB_NEW(state->arena, sb_writers, instruction->source_count + 1);
        state->flow.facts[i].is_guarded = instruction->guard.kind;
        state->chances[i] = instruction->guard.kind ? SB_MAYBE : SB_ALWAYS;
        for (uint32_t k = 0; k < instruction->result_count; k++)
            if (instruction->results[k].kind == SB_OPERAND_REGISTER)
                SB_PUSH(state->arena, state->writers[instruction->results[k].index], i);
    }
    SB_EACH (parameter, state->flow.function->parameters)
        if (parameter->kind == SB_OPERAND_REGISTER)
            SB_PUSH(state->arena, state->writers[parameter->index], state->count);
    for (uint32_t i = 0; i < state->flow.function->registers.count; i++) {
        uint32_t count = state->flow.writer_counts[i] = state->writers[i].count;
        state->flow.last_writers[i] = count ? state->writers[i].items[count - 1] : 0;
    }
}

// Notes the writers in a block before `end`, latest first. Returns whether one of them hides all that came earlier.
static bool search_block(analysis *state, const sb_numbers *writers, const sb_basic_block *searched, uint32_t end)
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

static sb_writers search_writers(analysis *state, uint32_t reader, uint32_t index)
{
    const sb_numbers *writers = &state->writers[index];
    if (writers->count < 2 || state->visits > MOST_VISITS)
        return (sb_writers){writers->items, writers->count};
    state->graph->searches++;
    state->found.count = 0;
    if (!search_block(state, writers, &state->graph->blocks.items[state->graph->block_of[reader]], reader))
        SB_PUSH(state->arena, state->stack, state->graph->block_of[reader]);
    while (state->stack.count) {
        const sb_basic_block *current = &state->graph->blocks.items[state->stack.items[--state->stack.count]];
        if (current == state->graph->blocks.items && writers->items[writers->count - 1] == state->count)
            SB_PUSH(state->arena, state->found, state->count);
        SB_EACH (predecessor, current->predecessors) {
            sb_basic_block *earlier = &state->graph->blocks.items[*predecessor];
            if (earlier->visited != state->graph->searches && !search_block(state, writers, earlier, earlier->end))
                SB_PUSH(state->arena, state->stack, *predecessor);
            earlier->visited = state->graph->searches;
            state->visits++;
        }
    }
    uint32_t *kept = SB_NEW(state->arena, uint32_t, state->found.count);
    for (uint32_t i = 0; i < state->found.count; i++)
        kept[i] = state->found.items[i];
    return (sb_writers){kept, state->found.count};
}

static void find_reaches(analysis *state)
{
    sb_connect(state->graph, state->chances);
    for (uint32_t i = 0; i < state->count; i++)
        state->flow.facts[i].is_reached =
            state->graph->blocks.items[state->graph->block_of[i]].is_reached && state->chances[i] != SB_NEVER;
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
            state->chances[i] = runs ? SB_ALWAYS : SB_NEVER;
            settled = true;
        }
    }
    return settled;
}

bool sb_only_computes(const sb_instruction *instruction)
{
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_LD)
        return form->order == SB_MOD_NONE || form->order == SB_MOD_WEAK;
    return form->op <= SB_OP_ISSPACEP && !sb_has(form, SB_FLAG_CC);
}

static void mark_live(analysis *state, uint32_t index)
{
    if (index < state->count)
        state->flow.facts[index].readers++;
    if (index < state->count && state->flow.facts[index].is_reached && !state->flow.facts[index].is_live) {
        state->flow.facts[index].is_live = true;
        SB_PUSH(state->arena, state->stack, index);
    }
}

static void find_live(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++)
        if (!sb_only_computes(&state->code[i]))
            mark_live(state, i);
    SB_EACH (result, state->flow.function->returns)
        for (uint32_t i = 0; result->kind == SB_OPERAND_REGISTER && i < state->writers[result->index].count; i++)
            mark_live(state, state->writers[result->index].items[i]);
    while (state->stack.count) {
        uint32_t reader = state->stack.items[--state->stack.count];
        for (uint32_t k = 0; k <= state->code[reader].source_count; k++) {
            sb_writers reach = state->flow.facts[reader].reaches[k];
            for (uint32_t i = 0; i < reach.count && sb_reads_source(&state->flow, reader, k); i++)
                mark_live(state, reach.writers[i]);
        }
    }
}

bool sb_breaks_stretch(const sb_flow *flow, uint32_t index)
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

// The block that always follows this one, and follows no other; or NULL.
static sb_basic_block *sequel_of(const analysis *state, const sb_basic_block *current)
{
    if (current->successors.count != 1 || !current->successors.items[0])
        return NULL;
    sb_basic_block *next = &state->graph->blocks.items[current->successors.items[0]];
    return next->predecessors.count == 1 ? next : NULL;
}

static void find_stretches(analysis *state)
{
    sb_flow *flow = &state->flow;
    uint32_t stretch = 0;
    const sb_basic_block *previous = NULL;
    SB_EACH (number, state->graph->ranked) {
        const sb_basic_block *current = &state->graph->blocks.items[*number];
        stretch += !previous || sequel_of(state, previous) != current;
        for (uint32_t i = current->first; i < current->end; i++) {
            sb_fact *fact = &flow->facts[i];
            if (!fact->is_reached)
                continue;
            stretch += fact->is_live && sb_breaks_stretch(flow, i);
            fact->stretch = stretch;
            fact->position = flow->order.count;
            SB_PUSH(state->arena, flow->order, i);
        }
        previous = current;
    }
}

sb_flow sb_flow_of(sb_arena *scratch, const sb_function *function)
{
    uint32_t count = function->instructions.count;
    uint32_t registers = function->registers.count;
    analysis state = {
        scratch,
        {function, sb_graph_of(scratch, function), SB_NEW(scratch, sb_fact, count),
         .writer_counts = SB_NEW(scratch, uint32_t, registers), .last_writers = SB_NEW(scratch, uint32_t, registers)},
        function->instructions.items,
        count,
        &state.flow.graph,
        SB_NEW(scratch, sb_chance, count),
        SB_NEW(scratch, sb_numbers, registers),
    };
    find_writers(&state);
    find_reaches(&state);
    for (int round = 0; round < MOST_ROUNDS && find_constants(&state); round++)
        find_reaches(&state);
    find_live(&state);
    find_stretches(&state);
    return state.flow;
}
