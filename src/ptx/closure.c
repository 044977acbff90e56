#include "ptx/closure.h"

bool sb_closure_has(const sb_closure *closure, const void *symbol)
{
    return SB_FIND(&closure->members, symbol, bool);
}

static void add(sb_closure *closure, const sb_operand *operand)
{
    bool is_function = operand->kind == SB_OPERAND_FUNCTION;
    const void *symbol = is_function                            ? (void *)operand->function
                         : operand->kind == SB_OPERAND_VARIABLE ? operand->variable
                                                                : NULL;
    if (!symbol || sb_closure_has(closure, symbol))
        return;
    SB_RECORD(closure->arena, &closure->members, symbol, bool);
    if (is_function)
        SB_PUSH(closure->arena, closure->functions, operand->function);
    else
        SB_PUSH(closure->arena, closure->variables, operand->variable);
}

static void add_mentioned(sb_closure *closure, const sb_function *function)
{
    SB_EACH (instruction, function->instructions) {
        closure->calls_indirectly |= instruction->form.op == SB_OP_CALL && !sb_callee_of(instruction);
        for (uint32_t i = 0; i < instruction->source_count; i++)
            add(closure, &instruction->sources[i]);
        for (uint32_t i = 0; instruction->spelling && i < instruction->spelling->name_count; i++)
            add(closure, &instruction->spelling->names[i]);
    }
}

static void close_over(sb_closure *closure, sb_operand symbol)
{
    uint32_t functions = closure->functions.count, variables = closure->variables.count;
    add(closure, &symbol);
    while (functions < closure->functions.count || variables < closure->variables.count) {
        if (functions < closure->functions.count) {
            add_mentioned(closure, closure->functions.items[functions++]);
            continue;
        }
        const sb_variable *variable = closure->variables.items[variables++];
        SB_EACH (relocation, variable->relocations)
            add(closure, &relocation->target);
    }
}

void sb_close_over_function(sb_closure *closure, sb_function *function)
{
    close_over(closure, (sb_operand){SB_OPERAND_FUNCTION, .function = function});
}

void sb_close_over_variable(sb_closure *closure, sb_variable *variable)
{
    close_over(closure, (sb_operand){SB_OPERAND_VARIABLE, .variable = variable});
}
