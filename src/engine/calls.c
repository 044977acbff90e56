// Calls as jumps. Each function has one set of slots; a lane's own registers say where its frame is and where it
// returns to, so lanes that came from different calls can share a function's code.
#include "engine/emit.h"

#include "base/text.h"
#include "engine/services.h"

#include <string.h>

static void transfer(sb_emitter *emitter, sb_op op, sb_slot slot, uint32_t offset)
{
    sb_form form = {op, slot.width == SB_WIDTH_64 ? SB_TYPE_B64 : SB_TYPE_B32, .space = SB_MOD_PARAM};
    sb_address address = sb_frame_address(emitter, offset);
    slot.type = form.type;
    if (op == SB_OP_LD)
        sb_emit_access(emitter, form, slot, address, NULL, 0);
    else
        sb_emit_access(emitter, form, SB_NO_SLOT, address, &slot, 1);
}

static uint32_t own_offset(const sb_function *function, uint32_t index)
{
    return sb_argument_offset(function->returns.items, function->returns.count, function->parameters.items, index);
}

static uint32_t callee_offset(const sb_emitter *emitter, uint32_t index)
{
    const sb_instruction *call = emitter->instruction;
    return emitter->routine->frame_size +
           sb_argument_offset(call->results, call->result_count, call->sources + 1, index);
}

// The stack pointer on entry is kept among the saved registers, so that returning frees what alloca took.
static uint32_t stack_offset(const sb_routine *routine)
{
    return routine->saves_offset + 8;
}

void sb_lower_entry(sb_emitter *emitter)
{
    const sb_function *function = emitter->routine->function;
    if (function->is_kernel) {
        if (emitter->routine->callees.count)
            sb_emit_move(emitter, emitter->frame, sb_literal(emitter, SB_TYPE_U64, 0));
        if (emitter->draft->program->local_size > emitter->draft->stack_start)
            sb_emit_move(emitter, emitter->stack, sb_literal(emitter, SB_TYPE_U64, emitter->draft->stack_start));
        return;
    }
    if (emitter->routine->allocates_stack)
        transfer(emitter, SB_OP_ST, emitter->stack, stack_offset(emitter->routine));
    for (uint32_t i = 0; i < function->parameters.count; i++)
        if (function->parameters.items[i].kind == SB_OPERAND_REGISTER)
            transfer(emitter, SB_OP_LD, sb_destination(emitter, &function->parameters.items[i]),
                     own_offset(function, function->returns.count + i));
}

void sb_lower_exit(sb_emitter *emitter)
{
    const sb_routine *routine = emitter->routine;
    const sb_function *function = routine->function;
    if (function->is_kernel) {
        sb_end_basic_block(emitter, SB_ENDING_EXIT, routine->exit, NULL, 0);
        return;
    }
    if (routine->allocates_stack)
        transfer(emitter, SB_OP_LD, emitter->stack, stack_offset(routine));
    for (uint32_t i = 0; i < function->returns.count; i++)
        if (function->returns.items[i].kind == SB_OPERAND_REGISTER)
            transfer(emitter, SB_OP_ST, sb_source_slot(emitter, &function->returns.items[i]), own_offset(function, i));
    sb_end_basic_block(emitter, SB_ENDING_SWITCH, routine->exit, &routine->return_to, 1)->returns = true;
}

// A function that can be re-entered keeps its registers in its frame across a call.
static void keep_registers(sb_emitter *emitter, sb_op op)
{
    const sb_routine *routine = emitter->routine;
    if (!routine->recursive)
        return;
    transfer(emitter, op, routine->return_to, routine->saves_offset);
    for (uint32_t i = 0; i < routine->function->registers.count; i++)
        transfer(emitter, op, sb_register_slot(emitter, i), routine->saves_offset + 16 + 8 * i);
}

static void call_service(sb_emitter *emitter, const sb_service *service)
{
    const sb_instruction *call = emitter->instruction;
    sb_slot arguments[SB_MOST_SOURCES], result = sb_new_value(emitter, service->result);
    for (uint32_t i = 0; i < service->used; i++) {
        arguments[i] = sb_new_value(emitter, service->arguments[i]);
        transfer(emitter, SB_OP_LD, arguments[i], callee_offset(emitter, call->result_count + i));
    }
    sb_emit_step(emitter, (sb_form){SB_OP_CALL}, result, arguments, service->used)->run = service->run;
    if (call->result_count)
        transfer(emitter, SB_OP_ST, result, callee_offset(emitter, 0));
    emitter->draft->program->allocates |= service->allocates;
}

// Ends the current basic block with a call that returns to `after`. A callee that cannot run fails only if it is
// reached.
static void call_function(sb_emitter *emitter, const sb_function *function, uint32_t after)
{
    sb_draft *draft = emitter->draft;
    const sb_routine *callee = function->is_kernel ? NULL : SB_FIND(&draft->routine_of, function, sb_routine);
    const sb_service *service = function->is_defined ? NULL : sb_service_named(function->name);
    if (service && emitter->instruction->source_count > service->used) {
        call_service(emitter, service);
    } else if (!callee) {
        const char *format = strstr(function->name, "_cnp") || sb_starts_with(function->name, "__cudaCDP")
                                 ? "the kernel calls %s to launch another, and samebits does not support dynamic "
                                   "parallelism; launch it from the host"
                                 : "the kernel calls %s, which no loaded module defines and samebits does not provide";
        sb_emit_failure(emitter, SB_UNSUPPORTED,
                        function->refusal ? function->refusal : sb_arena_format(draft->keep, format, function->name));
    } else {
        uint32_t back = sb_add_basic_block(draft), frame_size = emitter->routine->frame_size;
        sb_basic_block *exit = &draft->basic_blocks.items[callee->exit]->basic_block;
        uint32_t key = exit->cases.count;
        SB_PUSH(draft->keep, exit->cases, (sb_case){key, back});
        keep_registers(emitter, SB_OP_ST);
        sb_emit_move(emitter, callee->return_to, sb_literal(emitter, SB_TYPE_U32, key));
        sb_emit_binary(emitter, SB_OP_ADD, emitter->frame, emitter->frame, frame_size);
        sb_draft_block *basic_block = sb_end_basic_block(emitter, SB_ENDING_JUMP, back, NULL, 0);
        basic_block->calls = true;
        basic_block->basic_block.taken = callee->entry;
        sb_emit_binary(emitter, SB_OP_SUB, emitter->frame, emitter->frame, frame_size);
        keep_registers(emitter, SB_OP_LD);
    }
    sb_end_basic_block(emitter, SB_ENDING_JUMP, after, NULL, 0);
}

static void call_through_pointer(sb_emitter *emitter, uint32_t after)
{
    sb_draft *draft = emitter->draft;
    sb_slot pointer = sb_source_slot(emitter, &emitter->instruction->sources[0]);
    sb_basic_block *choice =
        &sb_end_basic_block(emitter, SB_ENDING_SWITCH, sb_add_basic_block(draft), &pointer, 1)->basic_block;
    sb_emit_failure(emitter, SB_ILLEGAL_ADDRESS, "a call goes through a pointer to no function of this module");
    SB_EACH (target, draft->pointed_to) {
        if (!sb_can_reach(emitter->instruction, *target))
            continue;
        emitter->current = sb_add_basic_block(draft);
        SB_PUSH(draft->keep, choice->cases, (sb_case){sb_function_address(*target), emitter->current});
        call_function(emitter, *target, after);
    }
    emitter->current = after;
}

void sb_lower_call(sb_emitter *emitter)
{
    const sb_instruction *call = emitter->instruction;
    for (uint32_t i = 1; i < call->source_count; i++)
        if (call->sources[i].kind != SB_OPERAND_VARIABLE)
            transfer(emitter, SB_OP_ST, sb_source_slot(emitter, &call->sources[i]),
                     callee_offset(emitter, call->result_count + i - 1));
    uint32_t after = sb_add_basic_block(emitter->draft);
    if (call->sources[0].kind == SB_OPERAND_FUNCTION)
        call_function(emitter, call->sources[0].function, after);
    else
        call_through_pointer(emitter, after);
    for (uint32_t i = 0; i < call->result_count; i++)
        if (call->results[i].kind == SB_OPERAND_REGISTER)
            transfer(emitter, SB_OP_LD, sb_destination(emitter, &call->results[i]), callee_offset(emitter, i));
}
