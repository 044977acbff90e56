// Turns each function's instructions into basic blocks of steps with one result each.
#include "engine/emit.h"

enum { MOST_RESULTS = 9 };

// The results of one instruction. Each has its own step, so a result that would overwrite a later step's source goes
// through a temporary.
typedef struct results {
    sb_slot final[MOST_RESULTS], written[MOST_RESULTS];
    uint32_t count;
} results;

static void plan_results(sb_emitter *emitter, results *plan, const sb_slot *sources, size_t source_count)
{
    const sb_instruction *instruction = emitter->instruction;
    if (instruction->result_count >= MOST_RESULTS)
        sb_refuse_instruction(emitter, "it has too many results");
    for (plan->count = 0; plan->count < instruction->result_count; plan->count++)
        plan->final[plan->count] = sb_destination(emitter, &instruction->results[plan->count]);
    if (sb_has(&instruction->form, SB_FLAG_CC))
        plan->final[plan->count++] = emitter->carry;
    for (uint32_t i = 0; i < plan->count; i++) {
        plan->written[i] = plan->final[i];
        for (size_t k = 0; k < source_count && i + 1 < plan->count; k++)
            if (sources[k].index == plan->final[i].index) {
                sb_slot spare =
                    sb_new_value(emitter, plan->final[i].width == SB_WIDTH_64 ? SB_TYPE_B64 : plan->final[i].type);
                plan->written[i].index = spare.index;
            }
    }
}

static void finish_results(sb_emitter *emitter, const results *plan)
{
    for (uint32_t i = 0; i < plan->count; i++)
        if (plan->written[i].index != plan->final[i].index)
            sb_emit_move(emitter, plan->final[i], plan->written[i]);
}

static size_t lower_sources(sb_emitter *emitter, sb_slot *sources)
{
    const sb_instruction *instruction = emitter->instruction;
    if (instruction->source_count > SB_MOST_SOURCES)
        sb_refuse_instruction(emitter, "it has too many operands");
    for (uint32_t i = 0; i < instruction->source_count; i++)
        sources[i] = sb_source_slot(emitter, &instruction->sources[i]);
    return instruction->source_count;
}

static void lower_computation(sb_emitter *emitter)
{
    const sb_form *form = &emitter->instruction->form;
    sb_slot sources[SB_MOST_SOURCES + 1];
    size_t count = lower_sources(emitter, sources);
    if (form->op == SB_OP_ADDC || form->op == SB_OP_SUBC || form->op == SB_OP_MADC)
        sources[count++] = emitter->carry;
    results plan;
    plan_results(emitter, &plan, sources, count);
    for (uint32_t i = 0; i < plan.count; i++) {
        if (!sb_evaluator_of(form, i, (unsigned)count))
            sb_refuse_instruction(emitter, "this form of the instruction is not supported");
        sb_emit_step(emitter, *form, plan.written[i], sources, count)->part = (uint8_t)i;
    }
    finish_results(emitter, &plan);
}

static bool writes_register(const sb_instruction *instruction, const sb_operand *operand)
{
    for (uint32_t i = 0; i < instruction->result_count; i++)
        if (instruction->results[i].kind == SB_OPERAND_REGISTER && instruction->results[i].index == operand->index)
            return true;
    return false;
}

// Compilers turn an atomic on a byte into one on the word around it. Finds the byte's address, if a register still
// holds it.
static const sb_operand *address_before_rounding(const sb_emitter *emitter, uint32_t size)
{
    const sb_instruction *access = emitter->instruction, *at = access,
                         *first = emitter->routine->function->instructions.items;
    const sb_operand *address = access->sources;
    bool is_strong = access->form.op != SB_OP_LD || access->form.order > SB_MOD_WEAK;
    if (access->form.op == SB_OP_ST || !is_strong || access->form.vector || size == 1 || address->value)
        return NULL;
    do {
        if (address->kind != SB_OPERAND_REGISTER)
            return NULL;
        do
            if (at-- == first)
                return NULL;
        while (!writes_register(at, address));
        address = at->sources;
    } while (at->form.op == SB_OP_CVTA);
    if (at->form.op != SB_OP_AND || address->kind != SB_OPERAND_REGISTER ||
        at->sources[1].kind != SB_OPERAND_IMMEDIATE || (uint32_t)at->sources[1].value != -size)
        return NULL;
    for (; at <= access; at++)
        if (writes_register(at, address))
            return NULL;
    return address;
}

static void lower_access(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    sb_form form = instruction->form;
    form.op = form.op == SB_OP_LDU ? SB_OP_LD : form.op;
    sb_address address = sb_address_of(emitter, &instruction->sources[0], form.space);
    if (address.space == SB_MOD_PARAM && form.op != SB_OP_LD)
        sb_refuse_instruction(emitter, "a kernel's parameters cannot be written");
    uint32_t parts = form.vector ? form.vector : 1, size = sb_type_bits(form.type) / 8;
    uint32_t each = (instruction->source_count - 1) / parts;
    const sb_operand *unrounded = address_before_rounding(emitter, size);
    results plan;
    plan_results(emitter, &plan, &address.base, 1);
    for (uint32_t part = 0; part < parts; part++) {
        const sb_operand *given = &instruction->sources[1 + part * each];
        sb_slot operands[3];
        if (each && given->kind == SB_OPERAND_NONE)
            continue;
        uint32_t count = 0;
        for (; count < each && count < 2; count++)
            operands[count] = sb_source_slot(emitter, &given[count]);
        if (unrounded)
            operands[count++] = sb_source_slot(emitter, unrounded);
        sb_address element = {address.base, (int64_t)((uint64_t)address.offset + (uint64_t)part * size), address.space};
        sb_step *step = sb_emit_access(emitter, form, part < plan.count ? plan.written[part] : SB_NO_SLOT, element,
                                       operands, count);
        step->is_rounded = unrounded;
        step->part = (uint8_t)part;
        if (part == 0 && form.space != SB_MOD_PARAM)
            step->alignment = (uint8_t)(size * parts);
    }
    finish_results(emitter, &plan);
}

static void lower_address_conversion(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    sb_slot result = sb_destination(emitter, &instruction->results[0]),
            address = sb_source_slot(emitter, &instruction->sources[0]);
    bool in_frame = instruction->form.space == SB_MOD_PARAM && !emitter->routine->function->is_kernel;
    uint64_t window = sb_window_of(in_frame ? SB_MOD_LOCAL : instruction->form.space);
    if (window)
        sb_emit_binary(emitter, sb_has(&instruction->form, SB_FLAG_TO) ? SB_OP_SUB : SB_OP_ADD, result, address,
                       window);
    else
        sb_emit_move(emitter, result, address);
}

static void lower_alloca(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    uint64_t alignment =
        instruction->source_count > 1 && instruction->sources[1].value > 8 ? instruction->sources[1].value : 8;
    sb_slot size = sb_source_slot(emitter, &instruction->sources[0]), start = sb_new_value(emitter, SB_TYPE_U64);
    sb_emit_binary(emitter, SB_OP_ADD, start, emitter->stack, alignment - 1);
    sb_emit_binary(emitter, SB_OP_AND, start, start, -alignment);
    sb_emit_step(emitter, (sb_form){SB_OP_ADD, SB_TYPE_U64}, emitter->stack, SB_SLOTS(start, size));
    sb_emit_move(emitter, sb_destination(emitter, &instruction->results[0]), start);
}

// Barriers and warp operations end a basic block, since lanes may wait there. The scheduler writes their results.
static void lower_meeting(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    bool is_barrier = instruction->form.op == SB_OP_BAR && instruction->form.mode != SB_MOD_WARP;
    sb_slot sources[SB_MOST_SOURCES];
    size_t count = lower_sources(emitter, sources);
    if (is_barrier && count == 1U + (instruction->form.mode == SB_MOD_RED)) {
        sources[2] = sources[count - 1];
        sources[1] = sb_literal(emitter, SB_TYPE_U32, 0);
        count++;
    }
    if (instruction->form.op == SB_OP_SHFL ? count < 4 : instruction->form.op == SB_OP_VOTE && count < 2)
        sb_refuse_instruction(emitter, "cards since sm_70 need the .sync form");
    sb_draft_block *basic_block = sb_end_basic_block(emitter, is_barrier ? SB_ENDING_BARRIER : SB_ENDING_COLLECTIVE,
                                                     sb_add_basic_block(emitter->draft), sources, count);
    sb_step step = basic_block->steps.items[--basic_block->steps.count];
    do {
        if (step.part < instruction->result_count)
            step.result = sb_destination(emitter, &instruction->results[step.part]);
        SB_PUSH(emitter->draft->arena, basic_block->steps, step);
    } while (++step.part < instruction->result_count);
    basic_block->basic_block.has_second_result = instruction->result_count > 1;
}

static void lower_branch_table(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    sb_slot index = sb_source_slot(emitter, &instruction->sources[0]);
    sb_basic_block *choice =
        &sb_end_basic_block(emitter, SB_ENDING_SWITCH, sb_add_basic_block(emitter->draft), &index, 1)->basic_block;
    for (uint32_t i = 1; i < instruction->source_count; i++)
        SB_PUSH(emitter->draft->keep, choice->cases,
                (sb_case){i - 1, emitter->first_label + instruction->sources[i].index});
    sb_emit_failure(emitter, SB_ILLEGAL_ADDRESS, "a branch's index lies outside its table");
}

static void lower_unguarded(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    sb_slot sources[SB_MOST_SOURCES];
    switch (instruction->form.op) {
    case SB_OP_LABEL:
        sb_end_basic_block(emitter, SB_ENDING_JUMP, emitter->first_label + instruction->sources[0].index, NULL, 0);
        break;
    case SB_OP_BRA: sb_emit_jump(emitter, emitter->first_label + instruction->sources[0].index); break;
    case SB_OP_BRX: lower_branch_table(emitter); break;
    case SB_OP_CALL: sb_lower_call(emitter); break;
    case SB_OP_RET: sb_emit_jump(emitter, emitter->routine->exit); break;
    case SB_OP_EXIT: sb_end_basic_block(emitter, SB_ENDING_EXIT, sb_add_basic_block(emitter->draft), NULL, 0); break;
    case SB_OP_TRAP:
    case SB_OP_BRKPT: sb_emit_failure(emitter, SB_TRAPPED, "the kernel executed a trap"); break;
    case SB_OP_LD:
    case SB_OP_LDU:
    case SB_OP_ST:
    case SB_OP_ATOM:
    case SB_OP_RED: lower_access(emitter); break;
    case SB_OP_CP: sb_lower_copy(emitter); break;
    case SB_OP_BULK_LOAD:
    case SB_OP_BULK_STORE: sb_lower_bulk_copy(emitter); break;
    case SB_OP_MBARRIER_INIT ... SB_OP_MBARRIER_WAIT: sb_lower_mbarrier(emitter); break;
    case SB_OP_CVTA: lower_address_conversion(emitter); break;
    case SB_OP_ALLOCA: lower_alloca(emitter); break;
    case SB_OP_STACKSAVE:
        sb_emit_move(emitter, sb_destination(emitter, &instruction->results[0]), emitter->stack);
        break;
    case SB_OP_STACKRESTORE:
        sb_emit_move(emitter, emitter->stack, sb_source_slot(emitter, &instruction->sources[0]));
        break;
    case SB_OP_SHFL:
    case SB_OP_VOTE:
    case SB_OP_MATCH:
    case SB_OP_REDUX:
    case SB_OP_ELECT:
    case SB_OP_BAR: lower_meeting(emitter); break;
    case SB_OP_ISSPACEP:
        lower_sources(emitter, sources);
        sb_emit_step(emitter, instruction->form, sb_destination(emitter, &instruction->results[0]), sources, 1);
        break;
    case SB_OP_ACTIVEMASK:
        sb_emit_step(emitter, instruction->form, sb_destination(emitter, &instruction->results[0]), NULL, 0);
        break;
    case SB_OP_MEMBAR:
    case SB_OP_NANOSLEEP: sb_emit_step(emitter, instruction->form, SB_NO_SLOT, NULL, 0); break;
    case SB_OP_PREFETCH:
    case SB_OP_NOP: break;
    default: lower_computation(emitter);
    }
}

// A guard becomes a branch around the instruction, so that no step needs a mask of its own.
static void lower_instruction(sb_emitter *emitter)
{
    const sb_instruction *instruction = emitter->instruction;
    if (instruction->guard.kind == SB_OPERAND_NONE) {
        lower_unguarded(emitter);
        return;
    }
    sb_slot guard = sb_register_slot(emitter, instruction->guard.index);
    uint32_t after = sb_add_basic_block(emitter->draft);
    sb_emit_branch(emitter, guard, instruction->guard.negated, after);
    lower_unguarded(emitter);
    sb_end_basic_block(emitter, SB_ENDING_JUMP, after, NULL, 0);
}

static void lower_routine(sb_emitter *emitter, sb_routine *routine)
{
    static const sb_instruction nowhere = {.form.op = SB_OP_NOP};
    const sb_function *function = routine->function;
    emitter->routine = routine;
    emitter->carry = sb_new_value(emitter, SB_TYPE_PRED);
    emitter->first_register = emitter->draft->values.count;
    SB_EACH (declared, function->registers)
        sb_new_value(emitter, declared->type);
    emitter->first_label = emitter->draft->basic_blocks.count;
    for (uint32_t i = 0; i < function->label_count; i++)
        sb_add_basic_block(emitter->draft);

    emitter->current = routine->entry;
    emitter->instruction = function->instructions.count ? function->instructions.items : &nowhere;
    sb_lower_entry(emitter);
    SB_EACH (instruction, function->instructions) {
        emitter->instruction = instruction;
        lower_instruction(emitter);
    }
    sb_end_basic_block(emitter, SB_ENDING_JUMP, routine->exit, NULL, 0);
    sb_lower_exit(emitter);
}

void sb_lower(sb_draft *draft)
{
    sb_emitter emitter = {.draft = draft};
    emitter.frame = sb_new_value(&emitter, SB_TYPE_U64);
    emitter.stack = sb_new_value(&emitter, SB_TYPE_U64);
    SB_EACH (routine, draft->routines) {
        (*routine)->entry = sb_add_basic_block(draft);
        (*routine)->exit = sb_add_basic_block(draft);
        (*routine)->return_to = sb_new_value(&emitter, SB_TYPE_U32);
    }
    SB_EACH (routine, draft->routines)
        lower_routine(&emitter, *routine);
}
