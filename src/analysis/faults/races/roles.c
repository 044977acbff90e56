#include "analysis/faults/races/roles.h"

#include "analysis/common/flow.h"
#include "base/map.h"
#include "ptx/table.h"

#include <string.h>

enum { DEEPEST_RETURN = 4 }; // how many calls a value is followed out of, as in a debug build

// Marks the registers among some operands. Returns whether any was new.
static bool mark(bool *marked, const sb_operand *operands, uint32_t count)
{
    bool changed = false;
    for (const sb_operand *operand = operands; operand < operands + count; operand++)
        if (operand->kind == SB_OPERAND_REGISTER && !marked[operand->index])
            changed = marked[operand->index] = true;
    return changed;
}

static bool any_marked(const bool *marked, const sb_operand *operands, uint32_t count)
{
    for (const sb_operand *operand = operands; operand < operands + count; operand++)
        if (sb_is_in_slice(marked, operand))
            return true;
    return false;
}

static bool moves_parameter(const sb_instruction *instruction, sb_op op)
{
    return instruction->form.op == op && instruction->form.space == SB_MOD_PARAM;
}

// In a debug build, atomicCAS is a call.
static bool calls_swap(const sb_instruction *instruction)
{
    const sb_function *callee = sb_callee_of(instruction);
    return callee && strstr(callee->name, "tomicCAS");
}

// Marks all that the marked registers are computed from, back to what was read from memory or, unless
// `across_lanes`, to what lanes exchanged.
static void spread_back(const sb_function *function, bool *marked, bool across_lanes)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t i = function->instructions.count; i-- > 0;) {
            const sb_instruction *at = &function->instructions.items[i];
            sb_op op = at->form.op;
            if (op != SB_OP_LD && op != SB_OP_ATOM && (across_lanes || !sb_op_syncs(op)) &&
                any_marked(marked, at->results, at->result_count))
                changed |= mark(marked, at->sources, at->source_count);
        }
    }
}

static bool has_marked_result(const bool *marked, const sb_step *step)
{
    return any_marked(marked, step->instruction->results, step->instruction->result_count);
}

bool sb_updates(sb_roles *roles, const sb_step *store)
{
    bool *marked = sb_empty_slice(roles->arena, store->function);
    mark(marked, store->instruction->sources + 1, store->instruction->source_count - 1);
    spread_back(store->function, marked, false);
    SB_EACH_STEP (load, roles->program)
        if (load->form.op == SB_OP_LD && load->function == store->function && has_marked_result(marked, load) &&
            sb_flow_same_address(load, store))
            return true;
    return false;
}

// The registers from which the function computes what its compare-and-swaps expect.
static const bool *mark_guesses(sb_arena *arena, const sb_function *function)
{
    bool *marked = sb_empty_slice(arena, function), is_argument = false;
    for (uint32_t i = function->instructions.count; i-- > 0;) {
        const sb_instruction *at = &function->instructions.items[i];
        is_argument = at->form.op == SB_OP_CALL ? calls_swap(at) : is_argument;
        if (at->form.operation == SB_MOD_CAS || (is_argument && moves_parameter(at, SB_OP_ST)))
            mark(marked, at->sources + 1, 1);
    }
    spread_back(function, marked, true);
    return marked;
}

static void find_guesses(sb_roles *roles)
{
    sb_map by_function = {0};
    SB_EACH_STEP (step, roles->program) {
        if (!step->accesses || step->form.op != SB_OP_LD || step->form.space == SB_MOD_PARAM)
            continue;
        const bool **guesses = SB_RECORD(roles->arena, &by_function, step->function, const bool *);
        if (!*guesses)
            *guesses = mark_guesses(roles->arena, step->function);
        roles->by_step[step->index].is_guess = has_marked_result(*guesses, step);
    }
}

static bool has_shifted_operand(const sb_step *atomic)
{
    const sb_operand *operand = atomic->instruction->sources + 1;
    SB_EACH (instruction, atomic->function->instructions)
        if (instruction->form.op == SB_OP_SHL && operand->kind == SB_OPERAND_REGISTER &&
            instruction->results->index == operand->index)
            return true;
    return false;
}

// PTX has no atomics on bytes and few on halfwords, so programs and libcu++ build them from those on words.
static bool may_be_partial(const sb_roles *roles, const sb_step *step)
{
    if (roles->by_step[step->index].is_guess || step->is_rounded)
        return true;
    if (step->instruction->form.op != SB_OP_ATOM && step->instruction->form.op != SB_OP_RED)
        return false;
    sb_modifier operation = step->form.operation;
    return operation == SB_MOD_CAS || operation == SB_MOD_AND || operation == SB_MOD_OR || operation == SB_MOD_XOR ||
           (operation == SB_MOD_ADD && has_shifted_operand(step));
}

static bool leaves_threads_out(const sb_step *barrier)
{
    const sb_operand *mask = barrier->instruction->sources;
    if (barrier->form.mode != SB_MOD_WARP)
        return !sb_barrier_is_whole(barrier);
    return mask->kind != SB_OPERAND_IMMEDIATE || (sb_lanes)mask->value != UINT32_MAX;
}

static bool may_test_then_set(sb_roles *roles)
{
    bool tests = false, sets = false;
    SB_EACH_STEP (step, roles->program) {
        if (!step->accesses || !sb_is_strong(step) || (tests && step->form.op == SB_OP_LD) || sb_is_in_library(step))
            continue;
        bool is_tested = step->result.width && sb_uses_of(roles, step) & SB_USE_TESTED;
        tests |= is_tested;
        sets |= !is_tested && step->form.op != SB_OP_LD;
        if (tests && sets)
            return true;
    }
    return false;
}

sb_roles sb_roles_of(sb_arena *arena, const sb_program *program)
{
    sb_roles roles = {arena, program, SB_NEW(arena, sb_role, program->step_count)};
    bool swaps = false;
    uint32_t narrowest = 4;
    SB_EACH_STEP (step, program) {
        swaps |= step->form.operation == SB_MOD_CAS;
        roles.has_releases |= sb_releases(step);
        roles.has_partial_syncs |= sb_releases(step) || (step->form.op == SB_OP_BAR && leaves_threads_out(step));
        if (step->accesses && step->space != SB_MOD_LOCAL && sb_access_size_of(step) < narrowest)
            narrowest = sb_access_size_of(step);
    }
    if (swaps)
        find_guesses(&roles);
    if (narrowest < 4)
        SB_EACH_STEP (step, program)
            roles.by_step[step->index].is_partial =
                step->accesses && sb_access_size_of(step) > narrowest && may_be_partial(&roles, step);
    roles.may_test_then_set = may_test_then_set(&roles);
    return roles;
}

// Whether a marked register decides a way out of the innermost loop around `read`.
static bool decides_exit(sb_arena *arena, const sb_function *function, const sb_instruction *read, const bool *marked)
{
    const sb_instruction **labels = SB_NEW(arena, const sb_instruction *, function->label_count + 1);
    SB_EACH (label, function->instructions)
        if (label->form.op == SB_OP_LABEL)
            labels[label->sources->index] = label;
    const sb_instruction *bottom = read, *end = function->instructions.items + function->instructions.count;
    while (bottom < end && (bottom->form.op != SB_OP_BRA || labels[bottom->sources->index] > read))
        bottom++;
    if (bottom == end)
        return false;
    const sb_instruction *top = labels[bottom->sources->index];
    for (const sb_instruction *at = top; at <= bottom; at++) {
        if (!sb_is_in_slice(marked, &at->guard))
            continue;
        const sb_instruction *target = at->form.op == SB_OP_BRA ? labels[at->sources->index] : at;
        if (at == bottom || target < top || target > bottom || at->form.op == SB_OP_RET || at->form.op == SB_OP_EXIT)
            return true;
    }
    return false;
}

static unsigned uses_by_callers(sb_roles *roles, const sb_function *callee, unsigned depth);

static unsigned uses_within(sb_roles *roles, const sb_function *function, const sb_instruction *read, unsigned depth)
{
    bool *marked = sb_empty_slice(roles->arena, function), may_return = false;
    sb_add_results_to_slice(read, marked);
    sb_slice_forward(function, marked);
    unsigned uses = decides_exit(roles->arena, function, read, marked) ? SB_USE_WAIT : 0;
    SB_EACH (instruction, function->instructions) {
        if (sb_is_in_slice(marked, &instruction->guard))
            uses |= SB_USE_BRANCH;
        if (!any_marked(marked, instruction->sources, instruction->source_count))
            continue;
        if (instruction->form.compare == SB_MOD_EQ || instruction->form.compare == SB_MOD_NE)
            uses |= SB_USE_COMPARED;
        if (moves_parameter(instruction, SB_OP_ST))
            may_return = true;
        else if (instruction->form.op == SB_OP_ST && sb_is_in_slice(marked, instruction->sources + 1))
            uses |= SB_USE_STORED;
    }
    return may_return && depth < DEEPEST_RETURN ? uses | uses_by_callers(roles, function, depth + 1) : uses;
}

static unsigned uses_by_callers(sb_roles *roles, const sb_function *callee, unsigned depth)
{
    unsigned uses = 0;
    const sb_instruction *last = NULL;
    SB_EACH_STEP (step, roles->program) {
        const sb_instruction *load = step->instruction;
        if (!load || load == last || !moves_parameter(load, SB_OP_LD) || load == step->function->instructions.items)
            continue;
        last = load;
        const sb_function *called = sb_callee_of(load - 1);
        if (called && strcmp(called->name, callee->name) == 0)
            uses |= uses_within(roles, step->function, load, depth);
    }
    return uses;
}

unsigned sb_uses_of(sb_roles *roles, const sb_step *step)
{
    sb_role *role = &roles->by_step[step->index];
    if (!role->has_uses)
        role->uses = (uint8_t)uses_within(roles, step->function, step->instruction, 0);
    role->has_uses = true;
    return role->uses;
}

bool sb_is_awaited(sb_roles *roles, const sb_step *step)
{
    sb_role *role = &roles->by_step[step->index];
    if (!role->has_awaited)
        SB_EACH_STEP (read, roles->program)
            role->is_awaited |= read->accesses && read->result.width && sb_is_strong(read) &&
                                sb_flow_same_address(read, step) && sb_uses_of(roles, read) & SB_USE_WAIT;
    role->has_awaited = true;
    return role->is_awaited;
}

static bool ends_basic_block(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_LABEL || instruction->form.op == SB_OP_BRA;
}

sb_claim sb_claim_of(const sb_roles *roles, const sb_step *store)
{
    const sb_instruction *first = store->function->instructions.items, *at = store->instruction;
    const sb_instruction *end = first + store->function->instructions.count;
    if (!sb_is_strong(store))
        return SB_NO_CLAIM;
    while (at > first && !ends_basic_block(at))
        at--;
    const sb_instruction *branch = at;
    if (branch->form.op != SB_OP_BRA || !branch->guard.kind)
        return SB_NO_CLAIM;
    bool is_tested = false, counts = false;
    while (at > first && !ends_basic_block(at - 1))
        at--;
    SB_EACH_STEP (load, roles->program)
        is_tested |= load->accesses && load->form.op == SB_OP_LD && sb_flow_same_address(load, store) &&
                     load->instruction >= at && load->instruction < branch;
    for (at = branch + 1; at < end && !ends_basic_block(at); at++)
        counts |= (at->form.op == SB_OP_ATOM || at->form.op == SB_OP_RED) && sb_counts(&at->form);
    return !is_tested ? SB_NO_CLAIM : counts ? SB_COUNTED_CLAIM : SB_CLAIM;
}
