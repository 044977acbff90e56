// The verifier's checks of one instruction. The parser calls them too, so that its errors can point at the text.

#include "ptx/ptx.h"
#include "ptx/table.h"

static const char *register_fault(const sb_function *function, const sb_form *form, const sb_operand *operand,
                                  char role)
{
    unsigned declared = sb_type_bits(function->registers.items[operand->index].type);
    unsigned taken = sb_type_bits(operand->type);
    bool may_be_wider = role == 'v' || form->op == SB_OP_CVT;
    if (declared != taken && !(may_be_wider && declared > taken))
        return "this register's size does not fit the instruction";
    return operand->value && role != 'a' ? "only an address can have an offset" : NULL;
}

static const char *variable_fault(const sb_form *form, const sb_operand *operand, char role)
{
    sb_modifier space = operand->variable->space;
    if (role == 'c')
        return space == SB_MOD_PARAM && !operand->value ? NULL : "a call passes only registers and .param variables";
    if (role == 'f' || sb_type_bits(operand->type) < 32)
        return "an address cannot stand here";
    bool names_space = form->space && (role == 'a' || form->op == SB_OP_CVTA) && !sb_has(form, SB_FLAG_TO);
    return names_space && space != form->space ? "this variable is in another state space" : NULL;
}

static const char *operand_fault(const sb_function *function, const sb_form *form, const sb_operand *operand, char role,
                                 bool is_result)
{
    if (!role)
        return "there are too many operands";
    if (operand->kind == SB_OPERAND_REGISTER && operand->index >= function->registers.count)
        return "there is no such register";
    if ((role == 'l') != (operand->kind == SB_OPERAND_LABEL))
        return role == 'l' ? "expected a label" : "a label cannot stand here";
    if (operand->type != sb_role_type(role, form, operand, function))
        return "an operand has the wrong type";
    if (operand->negated && (is_result || operand->type != SB_TYPE_PRED))
        return "only a predicate that is read can be negated";
    switch (operand->kind) {
    case SB_OPERAND_NONE: return is_result ? NULL : "only a result can be `_`";
    case SB_OPERAND_REGISTER: return register_fault(function, form, operand, role);
    case SB_OPERAND_VARIABLE:
        return is_result && role != 'c' ? "a result must be a register" : variable_fault(form, operand, role);
    default: break;
    }
    if (is_result)
        return "a result must be a register";
    if (role == 'f' && operand->kind != SB_OPERAND_FUNCTION)
        return "expected a function, or a register that holds one";
    if (operand->kind == SB_OPERAND_FUNCTION && (role == 'a' || role == 'c' || sb_type_bits(operand->type) < 32))
        return "a function cannot stand here";
    if (operand->kind == SB_OPERAND_SPECIAL && (role == 'a' || role == 'c' || operand->type == SB_TYPE_PRED))
        return "a special register cannot stand here";
    return NULL;
}

static uint32_t fewest_operands(sb_signature signature, const sb_form *form)
{
    uint32_t count = 0;
    for (; *signature && *signature != '?' && *signature != '*'; signature++)
        count += (*signature == 'v' || *signature == 'h') && form->vector ? form->vector : 1;
    return count;
}

static const char *list_fault(const sb_function *function, const sb_instruction *instruction, bool results,
                              const sb_operand **culprit)
{
    const sb_form *form = &instruction->form;
    const sb_operand *operands = results ? instruction->results : instruction->sources;
    uint32_t count = results ? instruction->result_count : instruction->source_count;
    sb_signature signature = sb_signature_of(instruction, results);
    if (count < fewest_operands(signature, form))
        return "there are too few operands";
    for (uint32_t i = 0; i < count; i++) {
        const char *fault = operand_fault(function, form, &operands[i], sb_role_at(signature, form, i), results);
        if (fault) {
            *culprit = &operands[i];
            return fault;
        }
    }
    return NULL;
}

bool sb_call_fits(const sb_instruction *call)
{
    const sb_function *callee = sb_callee_of(call);
    return !callee ||
           (call->source_count - 1 == callee->parameters.count && call->result_count == callee->returns.count);
}

const char *sb_operands_fault(const sb_function *function, const sb_instruction *instruction,
                              const sb_operand **culprit)
{
    const sb_operand *guard = &instruction->guard;
    if (guard->kind &&
        (guard->kind != SB_OPERAND_REGISTER || operand_fault(function, &instruction->form, guard, 'p', false)))
        return "its guard is not a predicate register";
    const char *fault =
        list_fault(function, instruction, true, culprit) ?: list_fault(function, instruction, false, culprit);
    if (!fault && !sb_call_fits(instruction))
        return "the callee is declared with other parameters or results";
    return fault;
}

static const char *labels_fault(const sb_function *function, const sb_instruction *instruction)
{
    for (uint32_t i = 0; i < instruction->source_count; i++)
        if (instruction->sources[i].kind == SB_OPERAND_LABEL && instruction->sources[i].index >= function->label_count)
            return "there is no such label";
    return NULL;
}

void sb_ptx_verify(const sb_function *function)
{
    SB_EACH (instruction, function->instructions) {
        if (instruction->form.op == SB_OP_OPAQUE)
            continue;
        const sb_operand *culprit;
        const char *fault = sb_form_fault(&instruction->form) ?: sb_operands_fault(function, instruction, &culprit) ?: labels_fault(function, instruction);
        if (!fault)
            continue;
        char text[96];
        sb_place place = sb_location_to_show(instruction->location);
        sb_raise(SB_MALFORMED, "%s:%d: malformed PTX `%s` at PTX line %u: %s", place.file ? place.file : function->name,
                 place.line, sb_form_text(&instruction->form, text, sizeof text), instruction->ptx_line, fault);
    }
}
