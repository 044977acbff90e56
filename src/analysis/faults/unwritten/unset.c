#include "analysis/faults/unwritten/unset.h"

#include "analysis/common/flow.h"

enum { LARGEST_TABLE = 1 << 17 }; // words for all labels; beyond it the search would slow every launch

typedef struct search {
    const sb_function *function;
    size_t words;
    uint64_t *unset;              // a bit for each register that some path to here has not set
    uint64_t *at_labels;          // the same for each label, from the branches to it
    bool *is_passed;              // by label, in this walk
    const sb_instruction **reads; // by register: the first that may find it unset
    bool any;
} search;

static bool merge(uint64_t *into, const uint64_t *from, size_t words)
{
    uint64_t added = 0;
    for (size_t i = 0; i < words; i++) {
        added |= from[i] & ~into[i];
        into[i] |= from[i];
    }
    return added;
}

static bool is_users(const sb_instruction *instruction)
{
    const sb_location *location = instruction->location;
    return location && location->place.line && sb_location_for_user(location).file == location->place.file;
}

static void note_read(search *state, const sb_instruction *instruction, const sb_operand *operand)
{
    uint32_t index = operand->index;
    if (operand->kind != SB_OPERAND_REGISTER || !(state->unset[index / 64] >> index % 64 & 1) || state->reads[index])
        return;
    if (is_users(instruction)) {
        state->reads[index] = instruction;
        state->any = true;
    }
}

// Returns whether a backward branch changed the set at its label.
static bool walk(search *state)
{
    bool changed = false;
    size_t bytes = state->words * sizeof(uint64_t);
    memset(state->unset, 0xff, bytes);
    memset(state->is_passed, 0, state->function->label_count);
    SB_EACH (instruction, state->function->instructions) {
        sb_op op = instruction->form.op;
        note_read(state, instruction, &instruction->guard);
        for (uint32_t i = 0; i < instruction->source_count; i++) {
            const sb_operand *source = &instruction->sources[i];
            note_read(state, instruction, source);
            if (source->kind != SB_OPERAND_LABEL)
                continue;
            uint64_t *at_label = state->at_labels + source->index * state->words;
            bool is_news = merge(at_label, state->unset, state->words);
            if (op == SB_OP_LABEL) {
                memcpy(state->unset, at_label, bytes);
                state->is_passed[source->index] = true;
            } else {
                changed |= is_news && state->is_passed[source->index];
            }
        }
        if (instruction->guard.kind)
            continue;
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == SB_OPERAND_REGISTER)
                state->unset[instruction->results[i].index / 64] &=
                    ~(UINT64_C(1) << instruction->results[i].index % 64);
        if (op == SB_OP_BRA || op == SB_OP_RET || op == SB_OP_EXIT || op == SB_OP_TRAP)
            memset(state->unset, 0, bytes);
    }
    return changed;
}

// The slot that holds the register and nothing else, or none. The engine works out some registers before the launch,
// and those have no step that sets them.
static sb_slot slot_of(const sb_program *program, const sb_function *function, uint32_t index)
{
    SB_EACH_STEP (step, program) {
        const sb_instruction *instruction = step->instruction;
        if (step->function == function && step->merges && instruction->result_count == 1 &&
            (step->form.op == instruction->form.op) && instruction->results->kind == SB_OPERAND_REGISTER &&
            instruction->results->index == index && !step->part)
            return step->result;
    }
    return (sb_slot){0};
}

static bool has_users_code(const sb_function *function)
{
    SB_EACH (instruction, function->instructions)
        if (is_users(instruction))
            return true;
    return false;
}

static void find_arrays(sb_unsets *found, sb_arena *arena, const sb_program *program, const sb_function *function)
{
    SB_EACH (variable, function->variables)
        SB_EACH (placement, program->placements)
            if (placement->variable == *variable && (*variable)->space == SB_MOD_LOCAL && has_users_code(function)) {
                SB_PUSH(arena, found->arrays, (sb_unset_array){function, placement->offset, (*variable)->size});
                found->has_calls = true;
            }
}

static void find_registers(sb_unsets *found, sb_arena *arena, const sb_program *program, const sb_function *function)
{
    size_t words = function->registers.count / 64 + 1;
    if (words * function->label_count > LARGEST_TABLE) {
        found->too_large |= has_users_code(function);
        return;
    }
    search state = {function,
                    words,
                    SB_NEW(arena, uint64_t, words),
                    SB_NEW(arena, uint64_t, words * function->label_count + 1),
                    SB_NEW(arena, bool, function->label_count + 1),
                    SB_NEW(arena, const sb_instruction *, function->registers.count + 1)};
    while (walk(&state))
        continue;
    for (uint32_t i = 0; state.any && i < function->registers.count; i++) {
        sb_slot slot = state.reads[i] ? slot_of(program, function, i) : (sb_slot){0};
        if (!slot.width)
            continue;
        SB_PUSH(arena, found->registers, (sb_unset){function, slot, state.reads[i]->location->place});
        found->has_calls |= !function->is_kernel;
    }
}

sb_unsets sb_find_unset(sb_arena *arena, const sb_program *program)
{
    sb_unsets found = {0};
    sb_functions functions = sb_functions_of(arena, program);
    SB_EACH (function, functions) {
        find_registers(&found, arena, program, *function);
        if (!(*function)->is_kernel)
            find_arrays(&found, arena, program, *function);
    }
    return found;
}

bool sb_is_numba_fill(const sb_step *store)
{
    const sb_instruction *instruction = store->instruction;
    const sb_location *location = instruction->location, *opening = store->function->instructions.items->location;
    if (!location || !opening || location->place.line != opening->place.line || location->inlined_at ||
        instruction->form.op != SB_OP_ST || store->form.space == SB_MOD_PARAM ||
        !sb_is_python_file(location->place.file))
        return false;
    // A vector store of differing values is at least partly the user's.
    for (uint32_t i = 2; i < instruction->source_count; i++)
        if (instruction->sources[i].index != instruction->sources[1].index ||
            instruction->sources[i].value != instruction->sources[1].value)
            return false;
    return true;
}
