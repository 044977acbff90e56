#include "analysis/common/flow.h"

bool sb_flow_same_address(const sb_step *first, const sb_step *second)
{
    if (first->function != second->function)
        return false;
    const sb_operand *a = first->instruction->sources, *b = second->instruction->sources;
    return a->kind == b->kind && a->value == b->value &&
           (a->kind == SB_OPERAND_VARIABLE ? a->variable == b->variable : a->index == b->index);
}

// A call's return value is in .param space too, but is one of the kernel's variables.
static bool reads_parameter(const sb_function *kernel, const sb_instruction *load)
{
    if (load->form.space != SB_MOD_PARAM)
        return false;
    SB_EACH (variable, kernel->variables)
        if (load->sources->kind == SB_OPERAND_VARIABLE && load->sources->variable == *variable)
            return false;
    return true;
}

const bool *sb_slice_from_data(sb_arena *arena, const sb_function *function)
{
    bool *slice = sb_empty_slice(arena, function);
    SB_EACH (instruction, function->instructions) {
        if ((sb_loads(instruction->form.op) && !reads_parameter(function, instruction)) ||
            instruction->form.op == SB_OP_VOTE)
            sb_add_results_to_slice(instruction, slice);
    }
    sb_slice_forward(function, slice);
    return slice;
}

bool sb_flow_scatters(sb_arena *arena, const sb_step *step)
{
    // A function's arguments may be anything.
    return !step->function->is_kernel ||
           sb_is_in_slice(sb_slice_from_data(arena, step->function), step->instruction->sources);
}

// The barrier must begin its line's code, since a macro may hold both a barrier and a load.
static bool has_line_of_barrier(const sb_function *function, const sb_instruction *load)
{
    const sb_instruction *first = load;
    while (first > function->instructions.items && first[-1].location == load->location)
        first--;
    return load->location && first->form.op == SB_OP_BAR;
}

const sb_instruction *sb_flow_user_of_moved_load(sb_arena *arena, const sb_step *step)
{
    const sb_function *function = step->function;
    const sb_instruction *load = step->instruction;
    if (step->form.op != SB_OP_LD || !has_line_of_barrier(function, load))
        return NULL;
    bool *slice = sb_empty_slice(arena, function);
    sb_add_results_to_slice(load, slice);
    for (const sb_instruction *at = load; at < function->instructions.items + function->instructions.count; at++)
        for (uint32_t i = 0; i < at->source_count; i++) {
            if (!sb_is_in_slice(slice, &at->sources[i]))
                continue;
            if (at->location != load->location)
                return at;
            sb_add_results_to_slice(at, slice);
        }
    return NULL;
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
    const bool *slice = sb_slice_from_data(arena, kernel);
    SB_EACH (instruction, kernel->instructions) {
        sb_op op = instruction->form.op;
        bool has_address = sb_loads(op) || op == SB_OP_ST || op == SB_OP_RED || op == SB_OP_BRX;
        if (sb_is_in_slice(slice, &instruction->guard) || (has_address && sb_is_in_slice(slice, instruction->sources)))
            return true;
    }
    return false;
}

// The bit after those of the special registers, for the product of %ctaid.x and a literal equal to the block's size.
enum { BLOCK_START_X = SB_SPECIAL_NCTAID_Z + 1 };

// A bit for each of the special registers from %tid.x to %nctaid.z that the operand is, or is a copy of.
static unsigned specials_in(const uint16_t *copies, const sb_operand *operand)
{
    if (operand->kind == SB_OPERAND_SPECIAL && operand->index <= SB_SPECIAL_NCTAID_Z)
        return 1U << operand->index;
    return operand->kind == SB_OPERAND_REGISTER ? copies[operand->index] : 0;
}

static bool multiplies_by(const sb_instruction *instruction, uint64_t factor)
{
    sb_op op = instruction->form.op;
    if ((op != SB_OP_MUL && op != SB_OP_MAD && op != SB_OP_SHL) || instruction->sources[1].kind != SB_OPERAND_IMMEDIATE)
        return false;
    uint64_t literal = instruction->sources[1].value;
    return factor == (op == SB_OP_SHL ? UINT64_C(1) << literal % 64 : literal);
}

static bool is_copy(const sb_instruction *instruction)
{
    return instruction->form.op == SB_OP_MOV || instruction->form.op == SB_OP_CVT;
}

// Returns the bit for the block's start, if that is what the instruction computes.
static unsigned note_axis(sb_indexing *found, const sb_instruction *instruction, unsigned specials, unsigned axis,
                          uint32_t block_size)
{
    sb_op op = instruction->form.op;
    bool has_thread = specials >> (SB_SPECIAL_TID_X + axis) & 1,
         has_block = specials >> (SB_SPECIAL_CTAID_X + axis) & 1;
    bool makes_start = has_block && multiplies_by(instruction, block_size);
    if (has_thread && !found->reads_thread[axis])
        found->reads_thread[axis] = instruction;
    if (has_block && (!found->reads_block[axis] || is_copy(found->reads_block[axis])))
        found->reads_block[axis] = instruction;
    unsigned sizes = specials >> SB_SPECIAL_NTID_X & 7;
    bool has_size = sizes >> axis & 1;
    found->reads_size[axis] |= has_size;
    found->mixes_axes[axis] |= op == SB_OP_MAD && has_block && has_thread && sizes && !has_size;
    found->scales_block[axis] |= (op == SB_OP_MUL || op == SB_OP_MAD) && has_block && has_size;
    // A literal may equal the block's size by chance, so it counts only if the thread's index is added.
    found->scales_block[axis] |= has_thread && (makes_start || specials >> (BLOCK_START_X + axis) & 1);
    return (unsigned)(makes_start && op != SB_OP_MAD) << (BLOCK_START_X + axis);
}

static void note_indexing(sb_indexing *found, sb_arena *arena, const sb_function *function, sb_dimensions block)
{
    uint16_t *copies = SB_NEW(arena, uint16_t, function->registers.count + 1);
    SB_EACH (instruction, function->instructions) {
        unsigned specials = 0;
        for (uint32_t i = 0; i < instruction->source_count; i++)
            specials |= specials_in(copies, &instruction->sources[i]);
        unsigned held = is_copy(instruction) ? specials : 0;
        for (unsigned axis = 0; specials && axis < 3; axis++)
            held |= note_axis(found, instruction, specials, axis, sb_along(block, axis));
        if (held && instruction->results->kind == SB_OPERAND_REGISTER)
            copies[instruction->results->index] = (uint16_t)held;
    }
}

sb_indexing sb_flow_indexing(sb_arena *arena, const sb_launch *launch)
{
    sb_indexing found = {0};
    sb_functions functions = sb_functions_of(arena, launch->program);
    SB_EACH (function, functions)
        note_indexing(&found, arena, *function, launch->block);
    return found;
}

static bool reaches_barrier(const sb_graph *graph, uint32_t start)
{
    sb_indices blocks = sb_reachable_from(graph, start);
    SB_EACH (number, blocks)
        for (uint32_t i = graph->blocks.items[*number].first; i < graph->blocks.items[*number].end; i++)
            if (graph->code[i].form.op == SB_OP_BAR && graph->code[i].form.mode != SB_MOD_WARP)
                return true;
    return false;
}

static const bool *slice_from_thread_index(sb_arena *arena, const sb_function *function)
{
    bool *slice = sb_empty_slice(arena, function);
    SB_EACH (instruction, function->instructions)
        if (instruction->source_count && instruction->sources->kind == SB_OPERAND_SPECIAL &&
            instruction->sources->index <= SB_SPECIAL_TID_Z)
            sb_add_results_to_slice(instruction, slice);
    sb_slice_forward(function, slice);
    return slice;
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
        sb_graph graph = sb_graph_of(arena, function);
        uint32_t target = graph.block_of_label[at->sources->index];
        return &graph.code[graph.blocks.items[target].first] > barrier->instruction &&
               sb_is_in_slice(slice_from_thread_index(arena, function), &at->guard) && reaches_barrier(&graph, target);
    }
    return false;
}
