#include "ptx/dataflow.h"

#include "base/bits.h"

// Past these limits, the answers are conservative.
enum { MOST_ROUNDS = 16, MOST_SWEEPS = 16, MOST_VISITS = 100 * 1000 * 1000 };

typedef struct analysis {
    sb_arena *arena;
    sb_flow flow;
    const sb_instruction *code;
    uint32_t count;
    sb_graph *graph;
    sb_indices stack, found;
    uint64_t *last_searches; // for each block, the last search that visited it
    uint64_t searches, visits;
} analysis;

static const sb_operand *source_of(const sb_instruction *instruction, uint32_t source)
{
    return source < instruction->source_count ? &instruction->sources[source] : &instruction->guard;
}

static bool constant_result(const sb_flow *flow, uint32_t definition, uint32_t index, uint64_t *bits)
{
    if (definition >= flow->function->instructions.count || !flow->facts[definition].is_constant)
        return false;
    const sb_operand *first = flow->function->instructions.items[definition].results;
    *bits = flow->facts[definition].constants[first->kind != SB_OPERAND_REGISTER || first->index != index];
    return true;
}

bool sb_constant_source(const sb_flow *flow, uint32_t instruction, uint32_t source, uint64_t *bits)
{
    const sb_operand *operand = source_of(&flow->function->instructions.items[instruction], source);
    sb_indices reaching = flow->facts[instruction].reaching[source];
    uint64_t value = operand->value;
    if (operand->kind != SB_OPERAND_IMMEDIATE && !reaching.count)
        return false;
    for (uint32_t i = 0; i < reaching.count; i++) {
        uint64_t each;
        if (!constant_result(flow, reaching.items[i], operand->index, &each) || (i && each != value))
            return false;
        value = each;
    }
    *bits = (value ^ operand->negated) & sb_low_bits(sb_type_bits(operand->type));
    return true;
}

int64_t sb_sole_definition(const sb_flow *flow, uint32_t instruction, uint32_t source)
{
    const sb_fact *user = &flow->facts[instruction];
    sb_indices reaching = user->reaching[source];
    if (reaching.count != 1 || reaching.items[0] >= flow->function->instructions.count)
        return SB_NOWHERE;
    const sb_fact *definition = &flow->facts[reaching.items[0]];
    if (!definition->is_reachable || definition->is_guarded || definition->position >= user->position)
        return SB_NOWHERE;
    const sb_graph *graph = &flow->graph;
    return sb_dominates(graph, graph->block_of[reaching.items[0]], graph->block_of[instruction])
               ? (int64_t)reaching.items[0]
               : SB_NOWHERE;
}

const sb_instruction *sb_defined_by(const sb_flow *flow, const sb_instruction *user, uint32_t source, sb_op op)
{
    const sb_instruction *code = flow->function->instructions.items;
    int64_t definition = user ? sb_sole_definition(flow, (uint32_t)(user - code), source) : SB_NOWHERE;
    return definition != SB_NOWHERE && code[definition].form.op == op ? &code[definition] : NULL;
}

// Whether two instructions are in one block, with none of these definitions between them.
static bool is_unchanged_between(const sb_flow *flow, uint32_t first, uint32_t second, sb_indices reaching)
{
    SB_EACH (each, reaching)
        if (*each >= first && *each < second)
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
    int64_t definition = sb_sole_definition(flow, first, first_source);
    return is_unchanged_between(flow, first, second, flow->facts[second].reaching[second_source]) ||
           (definition != SB_NOWHERE && definition == sb_sole_definition(flow, second, second_source));
}

bool sb_reads_source(const sb_flow *flow, uint32_t instruction, uint32_t source)
{
    uint64_t first;
    return flow->function->instructions.items[instruction].form.op != SB_OP_SELP || source > 1 ||
           !sb_constant_source(flow, instruction, 2, &first) || source == !first;
}

static void find_definitions(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++) {
        const sb_instruction *instruction = &state->code[i];
        state->flow.facts[i].reaching = SB_NEW(state->arena, sb_indices, instruction->source_count + 1);
        state->flow.facts[i].is_guarded = instruction->guard.kind;
        for (uint32_t k = 0; k < instruction->result_count; k++)
            if (instruction->results[k].kind == SB_OPERAND_REGISTER)
                SB_PUSH(state->arena, state->flow.definitions[instruction->results[k].index], i);
    }
    SB_EACH (parameter, state->flow.function->parameters)
        if (parameter->kind == SB_OPERAND_REGISTER)
            SB_PUSH(state->arena, state->flow.definitions[parameter->index], state->count);
}

// Collects a block's definitions before `end`, latest first. Returns whether one of them kills all earlier ones.
static bool search_block(analysis *state, const sb_indices *definitions, const sb_node *searched, uint32_t end)
{
    uint32_t low = 0;
    for (uint32_t high = definitions->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (definitions->items[middle] < end)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low && definitions->items[low - 1] >= searched->first; low--, state->visits++) {
        const sb_fact *fact = &state->flow.facts[definitions->items[low - 1]];
        if (!fact->is_reachable)
            continue;
        SB_PUSH(state->arena, state->found, definitions->items[low - 1]);
        if (!fact->is_guarded)
            return true;
    }
    return false;
}

static sb_indices search_definitions(analysis *state, uint32_t user, uint32_t index)
{
    const sb_indices *definitions = &state->flow.definitions[index];
    if (definitions->count < 2 || state->visits > MOST_VISITS)
        return *definitions;
    state->searches++;
    state->found.count = 0;
    if (!search_block(state, definitions, &state->graph->blocks.items[state->graph->block_of[user]], user))
        SB_PUSH(state->arena, state->stack, state->graph->block_of[user]);
    while (state->stack.count) {
        const sb_node *current = &state->graph->blocks.items[state->stack.items[--state->stack.count]];
        if (current == state->graph->blocks.items && definitions->items[definitions->count - 1] == state->count)
            SB_PUSH(state->arena, state->found, state->count);
        SB_EACH (predecessor, current->predecessors) {
            const sb_node *earlier = &state->graph->blocks.items[*predecessor];
            if (state->last_searches[*predecessor] != state->searches &&
                !search_block(state, definitions, earlier, earlier->end))
                SB_PUSH(state->arena, state->stack, *predecessor);
            state->last_searches[*predecessor] = state->searches;
            state->visits++;
        }
    }
    sb_indices kept = {SB_NEW(state->arena, uint32_t, state->found.count), .capacity = state->found.count};
    SB_EACH (definition, state->found)
        kept.items[kept.count++] = *definition;
    return kept;
}

static void find_reaching(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++)
        state->flow.facts[i].is_reachable = state->graph->blocks.items[state->graph->block_of[i]].is_reachable &&
                                            state->graph->guards[i] != SB_GUARD_FALSE;
    for (uint32_t i = 0; i < state->count; i++) {
        for (uint32_t k = 0; state->flow.facts[i].is_reachable && k <= state->code[i].source_count; k++) {
            const sb_operand *operand = source_of(&state->code[i], k);
            if (operand->kind == SB_OPERAND_REGISTER)
                state->flow.facts[i].reaching[k] = search_definitions(state, i, operand->index);
        }
    }
}

// Returns whether a guard has become constant.
static bool propagate_constants(analysis *state, sb_folder *fold)
{
    bool changed = true;
    for (int sweep = 0; changed && sweep < MOST_SWEEPS; sweep++) {
        changed = false;
        for (uint32_t i = 0; i < state->count; i++) {
            sb_fact *fact = &state->flow.facts[i];
            uint32_t results = state->code[i].result_count;
            if (fact->is_reachable && !fact->is_constant && results && results <= SB_COUNT(fact->constants))
                changed |= fact->is_constant = fold(&state->flow, i, fact->constants);
        }
    }
    bool settled = false;
    for (uint32_t i = 0; i < state->count; i++) {
        uint64_t runs;
        if (state->flow.facts[i].is_guarded &&
            sb_constant_source(&state->flow, i, state->code[i].source_count, &runs)) {
            state->flow.facts[i].is_guarded = false;
            state->graph->guards[i] = runs ? SB_GUARD_TRUE : SB_GUARD_FALSE;
            settled = true;
        }
    }
    return settled;
}

bool sb_is_pure(const sb_instruction *instruction)
{
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_LD)
        return form->order == SB_MOD_NONE || form->order == SB_MOD_WEAK;
    return form->op <= SB_OP_ISSPACEP && !sb_has(form, SB_FLAG_CC);
}

static void mark_live(analysis *state, uint32_t index)
{
    if (index < state->count)
        state->flow.facts[index].uses++;
    if (index < state->count && state->flow.facts[index].is_reachable && !state->flow.facts[index].is_live) {
        state->flow.facts[index].is_live = true;
        SB_PUSH(state->arena, state->stack, index);
    }
}

static void find_live(analysis *state)
{
    for (uint32_t i = 0; i < state->count; i++)
        if (!sb_is_pure(&state->code[i]))
            mark_live(state, i);
    SB_EACH (result, state->flow.function->returns)
        for (uint32_t i = 0; result->kind == SB_OPERAND_REGISTER && i < state->flow.definitions[result->index].count;
             i++)
            mark_live(state, state->flow.definitions[result->index].items[i]);
    while (state->stack.count) {
        uint32_t user = state->stack.items[--state->stack.count];
        for (uint32_t k = 0; k <= state->code[user].source_count; k++) {
            sb_indices reaching = state->flow.facts[user].reaching[k];
            for (uint32_t i = 0; i < reaching.count && sb_reads_source(&state->flow, user, k); i++)
                mark_live(state, reaching.items[i]);
        }
    }
}

static void find_order(analysis *state)
{
    sb_flow *flow = &state->flow;
    SB_EACH (number, flow->graph.reverse_postorder) {
        for (uint32_t i = flow->graph.blocks.items[*number].first; i < flow->graph.blocks.items[*number].end; i++) {
            if (!flow->facts[i].is_reachable)
                continue;
            flow->facts[i].position = flow->order.count;
            SB_PUSH(state->arena, flow->order, i);
        }
    }
}

sb_flow sb_flow_of(sb_arena *scratch, const sb_function *function, sb_folder *fold)
{
    uint32_t count = function->instructions.count;
    analysis state = {scratch,
                      {function, sb_graph_of(scratch, function), SB_NEW(scratch, sb_fact, count),
                       SB_NEW(scratch, sb_indices, function->registers.count)},
                      function->instructions.items,
                      count,
                      &state.flow.graph};
    state.last_searches = SB_NEW(scratch, uint64_t, state.graph->blocks.count);
    find_definitions(&state);
    find_reaching(&state);
    for (int round = 0; fold && round < MOST_ROUNDS && propagate_constants(&state, fold); round++) {
        sb_connect(state.graph);
        find_reaching(&state);
    }
    find_live(&state);
    find_order(&state);
    return state.flow;
}

bool sb_add_results_to_slice(const sb_instruction *instruction, bool *slice)
{
    bool has_grown = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const sb_operand *result = &instruction->results[i];
        if (result->kind == SB_OPERAND_REGISTER && !slice[result->index])
            has_grown = slice[result->index] = true;
    }
    return has_grown;
}

void sb_slice_forward(const sb_function *function, bool *slice)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        SB_EACH (instruction, function->instructions)
            for (uint32_t i = 0; i < instruction->source_count && !sb_loads(instruction->form.op); i++)
                if (sb_is_in_slice(slice, &instruction->sources[i]))
                    has_grown |= sb_add_results_to_slice(instruction, slice);
    }
}
