#include "frontend/languages/shifts.h"

#include <string.h>

// A 128-bit shift by n is made of 64-bit ones by n, 64 - n and n - 64.
enum { COMPLEMENT = 1, EXCESS = 2 };

typedef struct count {
    uint32_t origin; // the register n
    unsigned form;   // COMPLEMENT, EXCESS or 0
    unsigned forms;  // of an origin: those that shifts take
    bool is_64;
} count;

static bool is_register(sb_operand operand)
{
    return operand.kind == SB_OPERAND_REGISTER;
}

static bool is_number(const count *counts, sb_operand operand, int32_t number)
{
    if (is_register(operand))
        return number == 64 && counts[operand.index].is_64;
    return operand.kind == SB_OPERAND_IMMEDIATE && (int32_t)operand.value == number;
}

static void note_result(count *counts, const sb_instruction *instruction)
{
    const sb_operand *in = instruction->sources;
    count *made = &counts[instruction->results[0].index];
    if (instruction->form.op == SB_OP_MOV)
        made->is_64 = is_number(counts, in[0], 64);
    else if (instruction->form.op == SB_OP_SUB && is_number(counts, in[0], 64) && is_register(in[1]))
        *made = (count){in[1].index, COMPLEMENT, made->forms};
    else if (instruction->form.op == SB_OP_ADD && is_register(in[0]) && is_number(counts, in[1], -64))
        *made = (count){in[0].index, EXCESS, made->forms};
}

static bool is_variable_shift(const sb_instruction *instruction)
{
    return (instruction->form.op == SB_OP_SHL || instruction->form.op == SB_OP_SHR) &&
           is_register(instruction->results[0]) && is_register(instruction->sources[1]);
}

// The compiler gives the two halves of a rotation these names.
static bool is_half_of_rotation(const sb_function *function, const sb_instruction *shift)
{
    const char *name = function->registers.items[shift->results[0].index].name;
    return name && (strcmp(name, "%lhs") == 0 || strcmp(name, "%rhs") == 0);
}

static bool is_in_toolkit(const sb_instruction *instruction)
{
    return instruction->location && !sb_location_for_user(&(sb_location){instruction->location->place}).file;
}

void sb_mark_clamping_shifts(sb_arena *arena, sb_function *function)
{
    count *counts = SB_NEW(arena, count, function->registers.count);
    SB_EACH (instruction, function->instructions) {
        if (is_variable_shift(instruction) && sb_type_bits(instruction->form.type) == 64) {
            const count *by = &counts[instruction->sources[1].index];
            counts[by->origin].forms |= by->form;
        } else if (instruction->result_count == 1 && is_register(instruction->results[0])) {
            note_result(counts, instruction);
        }
    }
    SB_EACH (instruction, function->instructions) {
        if (!is_variable_shift(instruction))
            continue;
        const count *by = &counts[instruction->sources[1].index];
        bool is_part =
            (by->forms == (COMPLEMENT | EXCESS) || (by->form && counts[by->origin].forms == (COMPLEMENT | EXCESS))) &&
            sb_type_bits(instruction->form.type) == 64;
        instruction->must_clamp = is_part || is_half_of_rotation(function, instruction) || is_in_toolkit(instruction);
    }
}
