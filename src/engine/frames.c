// Finds the functions that a kernel can reach, and gives every shared, local and parameter variable its place.
#include "engine/draft.h"

#include "base/bits.h"
#include "base/hash.h"
#include "engine/addresses.h"

enum {
    FRAME_ALIGNMENT = 16,
    RECURSION_BYTES = 32 * 1024, // a thread's stack; a card's default is 1 KiB
    ALLOCA_BYTES = 16 * 1024,
    MOST_LOCAL_BYTES = 512 * 1024, // as on a card
    MOST_SHARED_BYTES = 1 << 20,
    MOST_PARAMETER_BYTES = 32764,
    MOST_CALL_DEPTH = 1000,
};

static uint64_t size_of(const sb_operand *operand)
{
    return operand->kind == SB_OPERAND_VARIABLE ? operand->variable->size : (sb_type_bits(operand->type) + 7) / 8;
}

static uint64_t alignment_of(const sb_operand *operand)
{
    uint64_t alignment = operand->kind == SB_OPERAND_VARIABLE ? operand->variable->alignment : size_of(operand);
    return alignment ? alignment : 1;
}

uint32_t sb_parameter_offset(const sb_function *kernel, uint32_t index)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < kernel->parameters.count; i++) {
        offset = sb_align_up(offset, alignment_of(&kernel->parameters.items[i]));
        if (i == index)
            break;
        offset += size_of(&kernel->parameters.items[i]);
    }
    return offset < UINT32_MAX ? (uint32_t)offset : UINT32_MAX;
}

uint32_t sb_argument_offset(const sb_operand *returns, uint32_t return_count, const sb_operand *arguments,
                            uint32_t index)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < index && offset <= MOST_LOCAL_BYTES; i++)
        offset += sb_align_up(size_of(i < return_count ? &returns[i] : &arguments[i - return_count]), FRAME_ALIGNMENT);
    return offset <= MOST_LOCAL_BYTES ? (uint32_t)offset : MOST_LOCAL_BYTES + 1;
}

uint64_t sb_function_address(const sb_function *function)
{
    uint64_t hash = sb_hash(SB_EMPTY_HASH, function->name, strlen(function->name));
    return SB_FUNCTION_WINDOW + (hash >> 26 << 4);
}

bool sb_can_reach(const sb_instruction *call, const sb_function *function)
{
    if (function->returns.count != call->result_count || function->parameters.count != call->source_count - 1)
        return false;
    for (uint32_t i = 0; i < function->parameters.count; i++)
        if (size_of(&function->parameters.items[i]) != size_of(&call->sources[i + 1]))
            return false;
    return !function->is_kernel;
}

static void note_pointer(sb_draft *draft, sb_map *seen, const sb_operand *operand)
{
    if (operand->kind != SB_OPERAND_FUNCTION || SB_FIND(seen, operand->function, bool))
        return;
    SB_RECORD(draft->arena, seen, operand->function, bool);
    SB_PUSH(draft->arena, draft->pointed_to, operand->function);
}

// Another kernel of the module may have stored the pointer, so the whole module counts.
static void find_function_pointers(sb_draft *draft)
{
    sb_map seen = {0};
    SB_EACH (variable, draft->decoding->module->variables)
        SB_EACH (relocation, (*variable)->relocations)
            note_pointer(draft, &seen, &relocation->target);
    SB_EACH (function, draft->decoding->module->functions) {
        SB_EACH (variable, (*function)->variables)
            SB_EACH (relocation, (*variable)->relocations)
                note_pointer(draft, &seen, &relocation->target);
        SB_EACH (instruction, (*function)->instructions)
            for (uint32_t i = instruction->form.op == SB_OP_CALL; i < instruction->source_count; i++)
                note_pointer(draft, &seen, &instruction->sources[i]);
    }
}

static void place(sb_draft *draft, sb_map *offsets, const sb_variable *variable, uint64_t offset)
{
    *SB_RECORD(draft->arena, offsets, variable, uint32_t) = (uint32_t)offset;
    if (variable->space != SB_MOD_PARAM)
        SB_PUSH(draft->keep, draft->program->placements, (sb_placement){variable, offset});
}

// Returns the new end of the space.
static uint32_t append(sb_draft *draft, sb_map *offsets, const sb_variable *variable, uint32_t end, uint32_t limit)
{
    uint64_t offset = sb_align_up(end, variable->alignment ? variable->alignment : 1);
    if (variable->size > limit || offset + variable->size > limit)
        sb_raise(SB_UNSUPPORTED, "%s needs more than %u bytes of %s memory, which no card has",
                 draft->program->kernel->name, limit, variable->space == SB_MOD_SHARED ? "shared" : "local");
    place(draft, offsets, variable, offset);
    return (uint32_t)(offset + variable->size);
}

// A .param variable that a call names lies where the callee will look for it, so calls copy nothing.
static uint32_t place_arguments(sb_draft *draft, sb_routine *routine, const sb_instruction *call)
{
    uint32_t count = call->result_count + call->source_count - 1;
    for (uint32_t i = 0; i < count; i++) {
        const sb_operand *operand =
            i < call->result_count ? &call->results[i] : &call->sources[i + 1 - call->result_count];
        if (operand->kind != SB_OPERAND_VARIABLE)
            continue;
        uint32_t offset =
            routine->frame_size + sb_argument_offset(call->results, call->result_count, call->sources + 1, i);
        const uint32_t *placed = SB_FIND(&routine->offsets, operand->variable, uint32_t);
        if (placed && *placed != offset)
            sb_raise(SB_UNSUPPORTED,
                     "PTX line %u: samebits cannot pass %s in two positions; copy it to a new .param variable",
                     call->ptx_line, operand->variable->name);
        place(draft, &routine->offsets, operand->variable, offset);
    }
    return sb_argument_offset(call->results, call->result_count, call->sources + 1, count);
}

static void plan_frame(sb_draft *draft, sb_routine *routine)
{
    const sb_function *function = routine->function;
    uint32_t returns = function->returns.count, count = returns + function->parameters.count, end = 0;
    for (uint32_t i = 0; i < count; i++) {
        const sb_operand *operand =
            i < returns ? &function->returns.items[i] : &function->parameters.items[i - returns];
        uint32_t offset = function->is_kernel
                              ? sb_parameter_offset(function, i)
                              : sb_argument_offset(function->returns.items, returns, function->parameters.items, i);
        if (operand->kind == SB_OPERAND_VARIABLE)
            place(draft, &routine->offsets, operand->variable, offset);
    }
    if (!function->is_kernel)
        end = sb_argument_offset(function->returns.items, returns, function->parameters.items, count);
    SB_EACH (variable, function->variables)
        if ((*variable)->space == SB_MOD_LOCAL)
            end = append(draft, &routine->offsets, *variable, end, MOST_LOCAL_BYTES);
    routine->saves_offset = (uint32_t)sb_align_up(end, FRAME_ALIGNMENT);
    uint64_t saves = routine->recursive ? function->registers.count + 2 : 2 * routine->allocates_stack;
    routine->frame_size = (uint32_t)sb_align_up(routine->saves_offset + 8 * saves, FRAME_ALIGNMENT);

    uint32_t deepest = 0;
    SB_EACH (instruction, function->instructions) {
        uint32_t arguments = instruction->form.op == SB_OP_CALL ? place_arguments(draft, routine, instruction) : 0;
        deepest = arguments > deepest ? arguments : deepest;
    }
    SB_EACH (callee, routine->callees)
        deepest = (*callee)->depth > deepest ? (*callee)->depth : deepest;
    routine->depth = routine->frame_size + deepest;
    if (routine->depth > MOST_LOCAL_BYTES)
        sb_raise(SB_UNSUPPORTED, "%s needs more than %d bytes of local memory, which no card has", function->name,
                 MOST_LOCAL_BYTES);
}

static sb_routine *reach(sb_draft *draft, const sb_function *original, int depth);

static void add_callee(sb_draft *draft, sb_routine *caller, const sb_function *function, int depth)
{
    if (!function->is_defined || function->refusal || function->is_kernel)
        return;
    sb_routine *callee = reach(draft, function, depth + 1);
    SB_PUSH(draft->arena, caller->callees, callee);
}

static sb_routine *reach(sb_draft *draft, const sb_function *original, int depth)
{
    sb_routine *routine = SB_RECORD(draft->arena, &draft->routine_of, original, sb_routine);
    if (routine->original)
        return routine;
    if (depth > MOST_CALL_DEPTH)
        sb_raise(SB_UNSUPPORTED, "calls nest more than %d different functions deep at %s", MOST_CALL_DEPTH,
                 original->name);
    const sb_decoding *decoding = draft->decoding;
    routine->original = original;
    routine->function = decoding->rewrite ? decoding->rewrite(decoding->context, draft->keep, original) : original;
    SB_EACH (instruction, routine->function->instructions) {
        routine->allocates_stack |= instruction->form.op == SB_OP_ALLOCA;
        if (instruction->form.op != SB_OP_CALL)
            continue;
        if (instruction->sources[0].kind == SB_OPERAND_FUNCTION) {
            add_callee(draft, routine, instruction->sources[0].function, depth);
            continue;
        }
        if (!draft->pointed_to.count)
            find_function_pointers(draft);
        SB_EACH (target, draft->pointed_to)
            if (sb_can_reach(instruction, *target))
                add_callee(draft, routine, *target, depth);
    }
    SB_PUSH(draft->arena, draft->routines, routine);
    return routine;
}

static bool leads_to(const sb_routine *from, const sb_routine *to, uint32_t mark)
{
    SB_EACH (callee, from->callees) {
        if (*callee == to)
            return true;
        if ((*callee)->mark != mark) {
            (*callee)->mark = mark;
            if (leads_to(*callee, to, mark))
                return true;
        }
    }
    return false;
}

// Only the variables that are used take room. Dynamic ones all start where the static ones end.
static void place_shared(sb_draft *draft, bool dynamic)
{
    uint32_t *size = &draft->program->shared_size;
    SB_EACH (routine, draft->routines)
        SB_EACH (instruction, (*routine)->function->instructions)
            for (uint32_t i = 0; i < instruction->source_count; i++) {
                const sb_variable *variable = instruction->sources[i].variable;
                if (instruction->sources[i].kind == SB_OPERAND_VARIABLE && variable->space == SB_MOD_SHARED &&
                    (variable->size == 0) == dynamic && !SB_FIND(&draft->shared_offsets, variable, uint32_t)) {
                    *size = dynamic ? (uint32_t)sb_align_up(*size, FRAME_ALIGNMENT) : *size;
                    *size = append(draft, &draft->shared_offsets, variable, *size, MOST_SHARED_BYTES);
                }
            }
}

void sb_plan_frames(sb_draft *draft, const sb_function *kernel)
{
    draft->program->parameter_size = sb_parameter_offset(kernel, kernel->parameters.count);
    if (draft->program->parameter_size > MOST_PARAMETER_BYTES)
        sb_raise(SB_UNSUPPORTED, "%s takes more than %d bytes of parameters, which no card allows", kernel->name,
                 MOST_PARAMETER_BYTES);
    const sb_routine *root = reach(draft, kernel, 0);
    bool recursive = false, allocates_stack = false;
    uint32_t mark = 0;
    SB_EACH (routine, draft->routines) {
        (*routine)->recursive = leads_to(*routine, *routine, ++mark);
        plan_frame(draft, *routine);
        recursive |= (*routine)->recursive;
        allocates_stack |= (*routine)->allocates_stack;
    }
    place_shared(draft, false);
    place_shared(draft, true);
    draft->code->frames_size = root->depth;
    draft->stack_start = root->depth + (recursive ? RECURSION_BYTES : 0);
    draft->program->local_size = draft->stack_start + (allocates_stack ? ALLOCA_BYTES : 0);
}
