#include "analysis/common/flow.h"

static bool reads_memory(const sb_instruction *instruction)
{
    sb_op op = instruction->form.op;
    return op == SB_OP_LD || op == SB_OP_LDU || op == SB_OP_ATOM;
}

static bool mark_results(const sb_instruction *instruction, bool *marked)
{
    bool changed = false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        const sb_operand *result = &instruction->results[i];
        if (result->kind == SB_OPERAND_REGISTER && !marked[result->index])
            changed = marked[result->index] = true;
    }
    return changed;
}

static bool has_marked_source(const sb_instruction *instruction, uint32_t first, const bool *marked)
{
    for (uint32_t i = first; i < instruction->source_count; i++)
        if (sb_flow_marked(marked, &instruction->sources[i]))
            return true;
    return false;
}

void sb_flow_spread(const sb_function *function, bool *marked)
{
    for (bool changed = true; changed;) {
        changed = false;
        SB_EACH (instruction, function->instructions)
            if (!reads_memory(instruction) && has_marked_source(instruction, 0, marked))
                changed |= mark_results(instruction, marked);
    }
}

static bool *no_marks(sb_arena *arena, const sb_function *function)
{
    return SB_NEW(arena, bool, function->registers.count + 1);
}

static bool same_address(const sb_instruction *first, const sb_instruction *second)
{
    const sb_operand *a = first->sources, *b = second->sources;
    if (a->kind != b->kind || a->value != b->value)
        return false;
    return a->kind == SB_OPERAND_VARIABLE ? a->variable == b->variable : a->index == b->index;
}

bool sb_flow_same_address(const sb_step *a, const sb_step *b)
{
    return a->function == b->function && same_address(a->instruction, b->instruction);
}

// What a call returns is in the same space as a kernel's parameters.
static bool reads_parameter(const sb_function *kernel, const sb_instruction *load)
{
    if (load->form.space != SB_MOD_PARAM)
        return false;
    SB_EACH (variable, kernel->variables)
        if (load->sources->kind == SB_OPERAND_VARIABLE && load->sources->variable == *variable)
            return false;
    return true;
}

static const bool *mark_data(sb_arena *arena, const sb_function *function)
{
    bool *marked = no_marks(arena, function);
    SB_EACH (instruction, function->instructions) {
        if ((reads_memory(instruction) && !reads_parameter(function, instruction)) ||
            instruction->form.op == SB_OP_VOTE)
            mark_results(instruction, marked);
    }
    sb_flow_spread(function, marked);
    return marked;
}

bool sb_flow_scatters(sb_arena *arena, const sb_step *step)
{
    // A function's arguments may be anything.
    return !step->function->is_kernel || sb_flow_marked(mark_data(arena, step->function), step->instruction->sources);
}

sb_functions sb_functions_of(sb_arena *arena, const sb_program *program)
{
    sb_functions found = {0};
    SB_EACH_STEP (step, program) {
        uint32_t at = found.count;
        while (at && found.items[at - 1] != step->function)
            at--;
        if (!at)
            SB_PUSH(arena, found, step->function);
    }
    return found;
}

bool sb_flow_is_steered(sb_arena *arena, const sb_program *program)
{
    sb_functions functions = sb_functions_of(arena, program);
    if (functions.count > 1)
        return true;
    const sb_function *kernel = program->steps->function;
    const bool *marked = mark_data(arena, kernel);
    SB_EACH (instruction, kernel->instructions) {
        sb_op op = instruction->form.op;
        bool has_address = reads_memory(instruction) || op == SB_OP_ST || op == SB_OP_RED || op == SB_OP_BRX;
        if (sb_flow_marked(marked, &instruction->guard) ||
            (has_address && sb_flow_marked(marked, instruction->sources)))
            return true;
    }
    return false;
}

// A bit for each of the special registers from %tid.x to %nctaid.z that the operand is, or is a copy of.
static unsigned specials_in(const uint16_t *copies, const sb_operand *operand)
{
    if (operand->kind == SB_OPERAND_SPECIAL && operand->index <= SB_SPECIAL_NCTAID_Z)
        return 1U << operand->index;
    return operand->kind == SB_OPERAND_REGISTER ? copies[operand->index] : 0;
}

static void note_indexing(sb_indexing *found, sb_arena *arena, const sb_function *function)
{
    uint16_t *copies = SB_NEW(arena, uint16_t, function->registers.count + 1);
    SB_EACH (instruction, function->instructions) {
        sb_op op = instruction->form.op;
        unsigned specials = 0;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            specials |= specials_in(copies, &instruction->sources[i]);
        if (specials && (op == SB_OP_MOV || op == SB_OP_CVT) && instruction->results->kind == SB_OPERAND_REGISTER)
            copies[instruction->results->index] = (uint16_t)specials;
        for (unsigned axis = 0; specials && axis < 3; axis++) {
            bool has_block = specials >> (SB_SPECIAL_CTAID_X + axis) & 1;
            found->reads_thread[axis] |= specials >> (SB_SPECIAL_TID_X + axis) & 1;
            found->reads_block[axis] |= has_block;
            found->scales_block[axis] |=
                (op == SB_OP_MUL || op == SB_OP_MAD) && has_block && specials >> (SB_SPECIAL_NTID_X + axis) & 1;
        }
    }
}

sb_indexing sb_flow_indexing(sb_arena *arena, const sb_program *program)
{
    sb_indexing found = {0};
    sb_functions functions = sb_functions_of(arena, program);
    SB_EACH (function, functions)
        note_indexing(&found, arena, *function);
    return found;
}

static const sb_instruction *target_of(const sb_function *function, const sb_instruction *branch)
{
    SB_EACH (label, function->instructions)
        if (label->form.op == SB_OP_LABEL && label->sources->index == branch->sources->index)
            return label;
    return NULL;
}

static bool reaches_barrier(sb_arena *arena, const sb_function *function, const sb_instruction *start)
{
    const sb_instruction *first = function->instructions.items, *end = first + function->instructions.count;
    bool *seen = SB_NEW(arena, bool, function->instructions.count);
    SB_LIST(const sb_instruction *) open = {0};
    SB_PUSH(arena, open, start);
    while (open.count)
        for (const sb_instruction *at = open.items[--open.count]; at && at < end && !seen[at - first]; at++) {
            sb_op op = at->form.op;
            seen[at - first] = true;
            if (op == SB_OP_BAR && at->form.mode != SB_MOD_WARP)
                return true;
            if (op == SB_OP_BRA)
                SB_PUSH(arena, open, target_of(function, at));
            if (!at->guard.kind && (op == SB_OP_BRA || op == SB_OP_RET || op == SB_OP_EXIT))
                break;
        }
    return false;
}

static const bool *mark_thread_indices(sb_arena *arena, const sb_function *function)
{
    bool *marked = no_marks(arena, function);
    SB_EACH (instruction, function->instructions)
        if (instruction->source_count && instruction->sources->kind == SB_OPERAND_SPECIAL &&
            instruction->sources->index <= SB_SPECIAL_TID_Z)
            mark_results(instruction, marked);
    sb_flow_spread(function, marked);
    return marked;
}

bool sb_flow_bypasses(sb_arena *arena, const sb_step *barrier)
{
    const sb_function *function = barrier->function;
    for (const sb_instruction *at = barrier->instruction; at-- > function->instructions.items;) {
        // Before a label, the code may belong to another path.
        if (at->form.op == SB_OP_LABEL || at->form.op == SB_OP_BAR)
            return false;
        if (at->form.op != SB_OP_BRA)
            continue;
        const sb_instruction *target = target_of(function, at);
        return target > barrier->instruction && sb_flow_marked(mark_thread_indices(arena, function), &at->guard) &&
               reaches_barrier(arena, function, target);
    }
    return false;
}
