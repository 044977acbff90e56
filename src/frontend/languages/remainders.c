#include "frontend/languages/remainders.h"

// The instruction that last wrote an operand, if it is an `op`.
static sb_instruction *made_by(sb_instruction *const *writers, sb_operand operand, sb_op op)
{
    sb_instruction *writer = operand.kind == SB_OPERAND_REGISTER ? writers[operand.index] : NULL;
    return writer && writer->form.op == op ? writer : NULL;
}

// The division that a factor is the floor of, whatever its sign.
static const sb_instruction *floored_division(sb_instruction *const *writers, sb_operand factor)
{
    const sb_instruction *negation = made_by(writers, factor, SB_OP_NEG);
    const sb_instruction *rounding = made_by(writers, negation ? negation->sources[0] : factor, SB_OP_CVT);
    return rounding && rounding->form.rounding == SB_MOD_RMI ? made_by(writers, rounding->sources[0], SB_OP_DIV) : NULL;
}

static void mark(sb_instruction *const *writers, sb_instruction *last)
{
    bool is_fused = last->form.op == SB_OP_FMA;
    const sb_instruction *product = is_fused ? last : made_by(writers, last->sources[1], SB_OP_MUL);
    const sb_instruction *size = made_by(writers, last->sources[is_fused ? 2 : 0], SB_OP_ABS);
    for (int i = 0; product && size && i < 2; i++) {
        const sb_instruction *division = floored_division(writers, product->sources[i]);
        if (division && made_by(writers, division->sources[0], SB_OP_ABS) == size)
            last->remainder_of = division->sources;
    }
}

void sb_mark_remainders(sb_arena *arena, sb_function *function)
{
    sb_instruction **writers = SB_NEW(arena, sb_instruction *, function->registers.count);
    SB_EACH (instruction, function->instructions) {
        // The sequence is known by its end, which gives the remainder the dividend's sign.
        if (instruction->form.op == SB_OP_NEG) {
            sb_instruction *last = made_by(writers, instruction->sources[0], SB_OP_SUB);
            last = last ? last : made_by(writers, instruction->sources[0], SB_OP_FMA);
            if (last)
                mark(writers, last);
        }
        for (uint32_t i = 0; i < instruction->result_count; i++)
            if (instruction->results[i].kind == SB_OPERAND_REGISTER)
                writers[instruction->results[i].index] = instruction;
    }
}
