#include "analysis/faults/races/callers.h"

#include "analysis/common/flow.h"
#include "analysis/faults/races/roles.h"

// A source string in which no kernel's name was found is called <cupy>, even if it is the user's.
static bool is_unnamed_string(const sb_program *program)
{
    return sb_starts_with(sb_function_file(program->steps->function), "<cupy") &&
           !strstr(program->kernel->name, "cupy");
}

static bool is_framework_kernel(const sb_program *program)
{
    const sb_location *last = NULL;
    SB_EACH_STEP (step, program) {
        if (!step->instruction || !step->instruction->location || step->instruction->location == last)
            continue;
        last = step->instruction->location;
        if (!sb_is_in_library(step))
            return false;
    }
    return last && !is_unnamed_string(program);
}

// Where an address lies among the kernel's parameters, or -1. Compilers read a structure through a copy of its address.
static int64_t parameter_offset(const sb_function *kernel, const sb_instruction *user, const sb_operand *address)
{
    if (address->kind == SB_OPERAND_VARIABLE)
        for (uint32_t i = 0; i < kernel->parameters.count; i++)
            if (kernel->parameters.items[i].variable == address->variable)
                return (int64_t)(sb_parameter_offset(kernel, i) + address->value);
    while (address->kind == SB_OPERAND_REGISTER && user-- > kernel->instructions.items) {
        if (!user->result_count || user->results->kind != SB_OPERAND_REGISTER || user->results->index != address->index)
            continue;
        bool adds = user->form.op == SB_OP_ADD && user->sources[1].kind == SB_OPERAND_IMMEDIATE;
        int64_t base = adds || user->form.op == SB_OP_MOV ? parameter_offset(kernel, user, user->sources) : -1;
        return base < 0 ? -1 : base + (int64_t)(address->value + (adds ? user->sources[1].value : 0));
    }
    return -1;
}

// Whether the parameters hold a pointer at `offset`. One to the end of an array counts.
static bool holds_pointer(const sb_launch *launch, uint64_t offset)
{
    uint64_t word;
    if (offset + sizeof word > launch->program->parameter_size)
        return false;
    memcpy(&word, (const char *)launch->parameters + offset, sizeof word);
    return sb_memory_nearest(launch->memory, word) != NULL;
}

// An asynchronous copy names its destination first, and then the address that it loads.
static const sb_operand *address_of(const sb_step *access)
{
    const sb_instruction *instruction = access->instruction;
    bool is_copy = access->form.op == SB_OP_LD && instruction->form.op != SB_OP_LD && instruction->source_count > 1;
    return instruction->sources + is_copy;
}

static void follow_pointer(sb_callers *callers, sb_checker *checker, const sb_operand *pointer, uint64_t offset)
{
    const sb_program *program = checker->info->launch->program;
    const sb_function *kernel = program->steps->function;
    bool *slice = sb_empty_slice(&checker->arena, kernel);
    slice[pointer->index] = true;
    sb_slice_forward(kernel, slice);
    SB_EACH_STEP (step, program)
        if (step->accesses && step->function == kernel && sb_is_in_slice(slice, address_of(step)))
            callers->pointers[step->index] |= UINT64_C(1) << offset / sizeof(uint64_t) % 64;
}

static void follow_pointers(sb_callers *callers, sb_checker *checker)
{
    const sb_launch *launch = checker->info->launch;
    const sb_function *kernel = launch->program->steps->function;
    SB_EACH (load, kernel->instructions) {
        if (load->form.op != SB_OP_LD || load->form.space != SB_MOD_PARAM || sb_type_bits(load->form.type) != 64)
            continue;
        int64_t start = parameter_offset(kernel, load, load->sources);
        for (uint32_t i = 0; start >= 0 && i < load->result_count; i++) {
            uint64_t offset = (uint64_t)start + i * sizeof(uint64_t);
            if (load->results[i].kind == SB_OPERAND_REGISTER && holds_pointer(launch, offset))
                follow_pointer(callers, checker, &load->results[i], offset);
        }
    }
}

static void find_scatters(sb_callers *callers, sb_checker *checker)
{
    const sb_program *program = checker->info->launch->program;
    uint64_t loaded = 0;
    SB_EACH_STEP (step, program)
        loaded |= step->form.op == SB_OP_ST ? 0 : callers->pointers[step->index];
    SB_EACH_STEP (step, program)
        callers->scatters[step->index] = callers->pointers[step->index] && !(callers->pointers[step->index] & loaded) &&
                                         !sb_is_strong(step) && sb_flow_scatters(&checker->arena, step);
}

sb_blame sb_blame_for(sb_callers *callers, sb_checker *checker, const sb_step *first, const sb_step *second)
{
    const sb_program *program = checker->info->launch->program;
    if (!callers->is_known && is_framework_kernel(program)) {
        callers->pointers = SB_NEW(&checker->arena, uint64_t, program->step_count);
        callers->scatters = SB_NEW(&checker->arena, bool, program->step_count);
        follow_pointers(callers, checker);
        find_scatters(callers, checker);
    }
    callers->is_known = true;
    if (!callers->pointers || !first->instruction->location || !second->instruction->location)
        return SB_BLAME_CODE;
    uint64_t a = callers->pointers[first->index], b = callers->pointers[second->index];
    if (a && b && !(a & b))
        return SB_BLAME_OVERLAP;
    return callers->scatters[first->index] && callers->scatters[second->index] ? SB_BLAME_INDICES : SB_BLAME_UNKNOWN;
}
