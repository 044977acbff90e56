#include "analysis/faults/arguments/uses.h"

#include "ptx/dataflow.h"

static bool only_moves(const sb_instruction *instruction)
{
    const sb_form *form = &instruction->form;
    return (form->op == SB_OP_MOV && !form->vector) || form->op == SB_OP_SELP;
}

// `type` is that of the operand or the result, and `bits` the width of the value.
static unsigned use_by(const sb_form *form, sb_type type, unsigned bits)
{
    if (form->op == SB_OP_CVTA)
        return SB_USE_ADDRESS;
    if (form->op == SB_OP_MOV || (form->op >= SB_OP_AND && form->op <= SB_OP_PRMT) ||
        (form->op >= SB_OP_POPC && form->op <= SB_OP_BMSK))
        return SB_USE_BITS;
    bool is_atomic = form->op == SB_OP_ATOM || form->op == SB_OP_RED;
    if (form->op >= SB_OP_LD && form->op != SB_OP_MATH && !is_atomic)
        return 0;
    if (sb_kind_of(type) == SB_KIND_FLOAT)
        return sb_type_bits(type) == bits ? SB_USE_REAL : 0;
    if (sb_kind_of(type) != SB_KIND_SIGNED && sb_kind_of(type) != SB_KIND_UNSIGNED)
        return 0;
    bool scales = form->op == SB_OP_MUL || form->op == SB_OP_MAD || form->op == SB_OP_DIV || form->op == SB_OP_REM ||
                  (form->op == SB_OP_CVT && sb_kind_of(form->type) == SB_KIND_FLOAT);
    return SB_USE_INTEGER | (scales ? SB_USE_SCALED : 0);
}

static bool *empty_slice(sb_arena *scratch, const sb_function *function)
{
    return SB_NEW(scratch, bool, function->registers.count + 1);
}

// `copies` starts with the registers that hold the value, and gains those that it is moved to.
static sb_parameter_use follow(const sb_function *function, bool *copies, unsigned bits)
{
    sb_parameter_use found = {0};
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        SB_EACH (instruction, function->instructions) {
            for (uint32_t i = 0; i < instruction->source_count; i++) {
                if (!sb_is_in_slice(copies, &instruction->sources[i]))
                    continue;
                if (only_moves(instruction)) {
                    has_grown |= sb_add_results_to_slice(instruction, copies);
                    continue;
                }
                found.first = found.first ?: instruction;
                found.uses |= use_by(&instruction->form, instruction->sources[i].type, bits);
            }
        }
    }
    return found;
}

// Adds the registers that the parameter is loaded into, and returns the first instruction that names it.
static const sb_instruction *add_loads(const sb_function *kernel, uint32_t index, bool *slice)
{
    const sb_instruction *first = NULL;
    SB_EACH (instruction, kernel->instructions) {
        if (!instruction->source_count || instruction->sources->kind != SB_OPERAND_VARIABLE ||
            instruction->sources->variable != kernel->parameters.items[index].variable)
            continue;
        first = first ?: instruction;
        sb_add_results_to_slice(instruction, slice);
    }
    return first;
}

sb_parameter_use sb_use_of_parameter(sb_arena *scratch, const sb_function *kernel, uint32_t index)
{
    bool *copies = empty_slice(scratch, kernel);
    if (!add_loads(kernel, index, copies))
        return (sb_parameter_use){0};
    return follow(kernel, copies, (unsigned)kernel->parameters.items[index].variable->size * 8);
}

const bool *sb_slice_of_parameter(sb_arena *scratch, const sb_function *kernel, uint32_t index)
{
    bool *slice = empty_slice(scratch, kernel);
    add_loads(kernel, index, slice);
    sb_slice_forward(kernel, slice);
    return slice;
}

static unsigned making_of(sb_arena *scratch, const sb_function *function, const sb_operand *value, unsigned bits)
{
    if (value->kind != SB_OPERAND_REGISTER)
        return 0;
    bool *origins = empty_slice(scratch, function);
    origins[value->index] = true;
    unsigned uses = 0;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        SB_EACH (instruction, function->instructions) {
            if (!instruction->result_count || !sb_is_in_slice(origins, instruction->results))
                continue;
            if (!only_moves(instruction))
                uses |= use_by(&instruction->form, instruction->form.type, bits);
            for (uint32_t i = 0; only_moves(instruction) && i < instruction->source_count && i < 2; i++) {
                const sb_operand *source = &instruction->sources[i];
                if (source->kind == SB_OPERAND_REGISTER && !origins[source->index])
                    has_grown = origins[source->index] = true;
            }
        }
    }
    return uses;
}

unsigned sb_use_of_access(sb_arena *scratch, const sb_step *step)
{
    const sb_instruction *instruction = step->instruction;
    unsigned bits = sb_type_bits(step->form.type);
    sb_op op = instruction->form.op;
    if (op == SB_OP_ATOM || op == SB_OP_RED)
        return use_by(&step->form, step->form.type, bits);
    if (op == SB_OP_ST && step->part + 1U < instruction->source_count)
        return making_of(scratch, step->function, &instruction->sources[step->part + 1], bits);
    if (!sb_loads(op) || step->part >= instruction->result_count ||
        instruction->results[step->part].kind != SB_OPERAND_REGISTER)
        return 0;
    bool *copies = empty_slice(scratch, step->function);
    copies[instruction->results[step->part].index] = true;
    return follow(step->function, copies, bits).uses;
}
