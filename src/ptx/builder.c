#include "ptx/builder.h"

sb_rewrite sb_rewrite_start(sb_arena *arena, sb_function *function)
{
    uint32_t room = function->instructions.count + function->instructions.count / 8;
    function->instructions.items = SB_NEW(arena, sb_instruction, room);
    function->instructions.count = 0;
    function->instructions.capacity = room;
    // A full list moves when it next grows.
    function->registers.capacity = function->registers.count;
    return (sb_rewrite){arena, function};
}

sb_operand sb_new_register(sb_rewrite *rewrite, sb_type type)
{
    SB_PUSH(rewrite->arena, rewrite->function->registers, (sb_register){"%temporary", type});
    return (sb_operand){SB_OPERAND_REGISTER, type, .index = rewrite->function->registers.count - 1};
}

void sb_keep(sb_rewrite *rewrite, const sb_instruction *instruction)
{
    SB_PUSH(rewrite->arena, rewrite->function->instructions, *instruction);
}

void sb_emit(sb_rewrite *rewrite, sb_form form, const sb_operand *result, const sb_operand *sources, uint32_t count)
{
    const sb_instruction *origin = rewrite->origin;
    sb_instruction made = {form, origin->guard, .location = origin->location, .ptx_line = origin->ptx_line};
    made.result_count = result != NULL;
    made.source_count = count;
    made.results = SB_NEW(rewrite->arena, sb_operand, 1 + count);
    made.sources = made.results + 1;
    if (result)
        made.results[0] = *result;
    for (uint32_t i = 0; i < count; i++)
        made.sources[i] = sources[i];
    sb_keep(rewrite, &made);
}

sb_operand sb_emit_value(sb_rewrite *rewrite, sb_form form, const sb_operand *sources, uint32_t count)
{
    sb_operand result = sb_new_register(rewrite, form.type);
    sb_emit(rewrite, form, &result, sources, count);
    return result;
}
