#include "analysis/faults/bounds/frame.h"

#include "analysis/common/flow.h"

#include <string.h>

enum { MOST_ARRAYS = 64 };

static bool takes_address(const sb_function *function, const sb_instruction *instruction)
{
    const sb_operand *sources = instruction->sources;
    if (instruction->form.op != SB_OP_ADD || sources[0].kind != SB_OPERAND_REGISTER ||
        sources[1].kind != SB_OPERAND_IMMEDIATE || instruction->results->kind != SB_OPERAND_REGISTER)
        return false;
    const char *name = function->registers.items[sources[0].index].name;
    return name && (!strcmp(name, "%SPL") || !strcmp(name, "%SP"));
}

static void find_arrays(sb_frame_arrays *arrays, sb_arena *arena, const sb_function *function)
{
    *arrays = (sb_frame_arrays){function};
    SB_EACH (instruction, function->instructions) {
        if (!takes_address(function, instruction))
            continue;
        uint32_t at = 0;
        while (at < arrays->found.count && arrays->found.items[at].start != instruction->sources[1].value)
            at++;
        if (at == MOST_ARRAYS) {
            arrays->found.count = 0;
            return;
        }
        if (at == arrays->found.count)
            SB_PUSH(arena, arrays->found,
                    (sb_frame_array){instruction->sources[1].value, sb_empty_slice(arena, function)});
        arrays->found.items[at].derived[instruction->results->index] = true;
    }
    SB_EACH (array, arrays->found)
        sb_slice_forward(function, array->derived);
}

const sb_placement *sb_narrow_placement(sb_frame_arrays *arrays, sb_arena *arena, const sb_placement *whole,
                                        const sb_step *step)
{
    if (arrays->function != step->function)
        find_arrays(arrays, arena, step->function);
    const sb_frame_array *own = NULL;
    SB_EACH (array, arrays->found) {
        if (!sb_is_in_slice(array->derived, step->instruction->sources))
            continue;
        if (own)
            return whole;
        own = array;
    }
    uint64_t end = whole->variable->size;
    if (!own || own->start >= end)
        return whole;
    SB_EACH (array, arrays->found)
        if (array->start > own->start && array->start < end)
            end = array->start;
    sb_variable *variable = SB_NEW(arena, sb_variable, 1);
    *variable = (sb_variable){.name = whole->variable->name, .space = SB_MOD_LOCAL, .size = end - own->start};
    sb_placement *part = SB_NEW(arena, sb_placement, 1);
    *part = (sb_placement){variable, whole->offset + own->start};
    return part;
}

// A call's only subtraction pops the callee's frame.
sb_slot sb_frame_pointer(const sb_program *program)
{
    SB_EACH_STEP (step, program)
        if (step->instruction->form.op == SB_OP_CALL && step->form.op == SB_OP_SUB)
            return step->result;
    return (sb_slot){0};
}
