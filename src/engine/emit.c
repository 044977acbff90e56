#include "engine/emit.h"

#include "base/bits.h"
#include "engine/addresses.h"
#include "ptx/ptx.h"

void sb_refuse_instruction(const sb_emitter *emitter, const char *reason)
{
    const sb_instruction *instruction = emitter->instruction;
    sb_place place = sb_location_for_user(instruction->location);
    char form[96];
    sb_raise(SB_UNSUPPORTED, "%ssamebits cannot run `%s` (PTX line %u of %s): %s",
             place.file ? sb_arena_format(emitter->draft->arena, "%s:%d: ", place.file, place.line) : "",
             sb_form_text(&instruction->form, form, sizeof form), instruction->ptx_line,
             emitter->routine->function->name, reason);
}

static sb_width width_of(sb_type type)
{
    if (type == SB_TYPE_PRED)
        return SB_WIDTH_PREDICATE;
    return sb_type_bits(type) > 32 ? SB_WIDTH_64 : SB_WIDTH_32;
}

static sb_slot add_value(sb_draft *draft, sb_type type, sb_draft_value value)
{
    value.width = width_of(type);
    SB_PUSH(draft->arena, draft->values, value);
    return (sb_slot){draft->values.count - 1, value.width, type, value.kind == SB_VALUE_LITERAL};
}

sb_slot sb_new_value(sb_emitter *emitter, sb_type type)
{
    return add_value(emitter->draft, type, (sb_draft_value){SB_VALUE_COMPUTED});
}

static sb_slot preset(sb_emitter *emitter, sb_type type, sb_draft_value value)
{
    sb_draft *draft = emitter->draft;
    struct {
        uint64_t kind_and_width, number;
        const sb_variable *variable;
    } key = {(uint64_t)value.kind << 8 | width_of(type), value.number, value.variable};
    sb_slot *slot = SB_RECORD(draft->arena, &draft->presets, key, sb_slot);
    if (!slot->width)
        *slot = add_value(draft, type, value);
    slot->type = type;
    return *slot;
}

sb_slot sb_literal(sb_emitter *emitter, sb_type type, uint64_t bits)
{
    bits = type == SB_TYPE_PRED ? bits != 0 : bits & sb_low_bits(sb_type_bits(type));
    return preset(emitter, type, (sb_draft_value){SB_VALUE_LITERAL, .number = bits});
}

sb_slot sb_register_slot(const sb_emitter *emitter, uint32_t index)
{
    sb_type type = emitter->routine->function->registers.items[index].type;
    return (sb_slot){emitter->first_register + index, width_of(type), type};
}

static sb_draft_block *current(const sb_emitter *emitter)
{
    return emitter->draft->basic_blocks.items[emitter->current];
}

sb_step *sb_emit_step(sb_emitter *emitter, sb_form form, sb_slot result, const sb_slot *sources, size_t count)
{
    if (count > SB_MOST_SOURCES)
        sb_refuse_instruction(emitter, "it has too many operands");
    sb_step step = {.form = form,
                    .result = result,
                    .source_count = (uint8_t)count,
                    .instruction = emitter->instruction,
                    .function = emitter->routine->function};
    for (size_t i = 0; i < count; i++)
        step.sources[i] = sources[i];
    sb_draft_block *basic_block = current(emitter);
    SB_PUSH(emitter->draft->arena, basic_block->steps, step);
    return &basic_block->steps.items[basic_block->steps.count - 1];
}

void sb_emit_move(sb_emitter *emitter, sb_slot to, sb_slot from)
{
    to.type = from.type = to.width == SB_WIDTH_PREDICATE ? SB_TYPE_PRED
                          : to.width == SB_WIDTH_64      ? SB_TYPE_B64
                                                         : SB_TYPE_B32;
    sb_emit_step(emitter, (sb_form){SB_OP_MOV, to.type}, to, &from, 1);
}

sb_slot sb_emit_binary(sb_emitter *emitter, sb_op op, sb_slot result, sb_slot a, uint64_t b)
{
    bool wide = result.width == SB_WIDTH_64;
    result.type = a.type = op == SB_OP_AND ? (wide ? SB_TYPE_B64 : SB_TYPE_B32) : (wide ? SB_TYPE_U64 : SB_TYPE_U32);
    sb_slot literal = sb_literal(emitter, result.type, b);
    sb_emit_step(emitter, (sb_form){op, result.type}, result, SB_SLOTS(a, literal));
    return result;
}

uint64_t sb_window_of(sb_modifier space)
{
    switch (space) {
    case SB_MOD_SHARED: return SB_SHARED_WINDOW;
    case SB_MOD_LOCAL: return SB_LOCAL_WINDOW;
    case SB_MOD_PARAM: return SB_PARAMETER_WINDOW;
    default: return 0;
    }
}

// A kernel's frame is at the bottom of local memory, so its addresses are constants.
sb_address sb_frame_address(sb_emitter *emitter, uint32_t offset)
{
    sb_slot base = emitter->routine->function->is_kernel ? sb_literal(emitter, SB_TYPE_U64, 0) : emitter->frame;
    return (sb_address){base, offset, SB_MOD_LOCAL};
}

static bool is_kernel_parameter(const sb_function *function, const sb_variable *variable)
{
    if (function->is_kernel)
        SB_EACH (parameter, function->parameters)
            if (parameter->variable == variable)
                return true;
    return false;
}

static sb_address address_of_variable(sb_emitter *emitter, const sb_variable *variable, sb_type type)
{
    sb_draft_value value = {SB_VALUE_LITERAL};
    if (variable->space == SB_MOD_GLOBAL || variable->space == SB_MOD_CONST) {
        if (!variable->address)
            sb_refuse_instruction(emitter,
                                  sb_arena_format(emitter->draft->arena, "no module defines %s", variable->name));
        if (sb_type_bits(type) < 64)
            sb_refuse_instruction(emitter,
                                  "global and constant addresses must have 64 bits; compile without short pointers");
        return (sb_address){sb_literal(emitter, type, variable->address), 0, SB_MOD_GLOBAL};
    }
    bool is_shared = variable->space == SB_MOD_SHARED;
    const uint32_t *offset =
        SB_FIND(is_shared ? &emitter->draft->shared_offsets : &emitter->routine->offsets, variable, uint32_t);
    if (!offset)
        sb_refuse_instruction(emitter,
                              sb_arena_format(emitter->draft->arena, "%s belongs to no call or frame", variable->name));
    if (is_kernel_parameter(emitter->routine->function, variable))
        return (sb_address){sb_literal(emitter, type, 0), *offset, SB_MOD_PARAM};
    if (!is_shared && (variable->space == SB_MOD_PARAM || !emitter->routine->function->is_kernel))
        return sb_frame_address(emitter, *offset);
    value.number = *offset;
    value.variable = variable;
    return (sb_address){preset(emitter, type, value), 0, variable->space};
}

sb_address sb_address_of(sb_emitter *emitter, const sb_operand *operand, sb_modifier space)
{
    if (operand->kind == SB_OPERAND_VARIABLE) {
        sb_address address = address_of_variable(emitter, operand->variable, SB_TYPE_U64);
        address.offset = (int64_t)((uint64_t)address.offset + operand->value);
        return address;
    }
    if (space == SB_MOD_CONST)
        space = SB_MOD_GLOBAL;
    if (space == SB_MOD_PARAM && !emitter->routine->function->is_kernel)
        space = SB_MOD_LOCAL;
    if (operand->kind == SB_OPERAND_REGISTER)
        return (sb_address){sb_register_slot(emitter, operand->index), (int64_t)operand->value, space};
    return (sb_address){sb_literal(emitter, SB_TYPE_U64, operand->value), 0, space};
}

// The clocks are read afresh each time; the other special registers are set when a warp begins.
static sb_slot special(sb_emitter *emitter, sb_special which)
{
    static const uint8_t bits[] = {
#define SB_SPECIAL(name, spelling, bits) bits,
#include "ptx/specials.def"
#undef SB_SPECIAL
    };
    sb_type type = bits[which] == 64 ? SB_TYPE_U64 : SB_TYPE_U32;
    if (which < SB_SPECIAL_CLOCK || which > SB_SPECIAL_GLOBALTIMER_HI)
        return preset(emitter, type, (sb_draft_value){SB_VALUE_SPECIAL, .number = which});
    sb_slot time = sb_new_value(emitter, type);
    sb_step *step = sb_emit_step(emitter, (sb_form){SB_OP_MOV, type}, time, NULL, 0);
    step->offset = which == SB_SPECIAL_CLOCK_HI || which == SB_SPECIAL_GLOBALTIMER_HI ? 32 : 0;
    return time;
}

sb_slot sb_source_slot(sb_emitter *emitter, const sb_operand *operand)
{
    sb_slot slot;
    switch (operand->kind) {
    case SB_OPERAND_REGISTER:
        slot = sb_register_slot(emitter, operand->index);
        if (operand->value)
            slot = sb_emit_binary(emitter, SB_OP_ADD, sb_new_value(emitter, slot.type), slot, operand->value);
        break;
    case SB_OPERAND_IMMEDIATE: slot = sb_literal(emitter, operand->type, operand->value); break;
    case SB_OPERAND_SPECIAL: slot = special(emitter, (sb_special)operand->index); break;
    case SB_OPERAND_FUNCTION: slot = sb_literal(emitter, SB_TYPE_U64, sb_function_address(operand->function)); break;
    case SB_OPERAND_VARIABLE: {
        sb_address address = address_of_variable(emitter, operand->variable, operand->type);
        uint64_t offset = (uint64_t)address.offset + operand->value;
        slot = address.base;
        if (offset || !slot.is_literal)
            slot = sb_emit_binary(emitter, SB_OP_ADD, sb_new_value(emitter, operand->type), slot, offset);
        break;
    }
    default: sb_refuse_instruction(emitter, "an operand has no value");
    }
    slot.type = operand->type ? operand->type : slot.type;
    if (!operand->negated)
        return slot;
    sb_slot opposite = sb_new_value(emitter, SB_TYPE_PRED);
    sb_emit_step(emitter, (sb_form){SB_OP_NOT, SB_TYPE_PRED}, opposite, &slot, 1);
    return opposite;
}

sb_slot sb_destination(sb_emitter *emitter, const sb_operand *operand)
{
    if (operand->kind != SB_OPERAND_REGISTER)
        return sb_new_value(emitter, operand->type ? operand->type : SB_TYPE_B64);
    sb_slot slot = sb_register_slot(emitter, operand->index);
    slot.type = operand->type ? operand->type : slot.type;
    return slot;
}

sb_step *sb_emit_access(sb_emitter *emitter, sb_form form, sb_slot result, sb_address address, const sb_slot *operands,
                        size_t count)
{
    sb_slot sources[SB_MOST_SOURCES] = {address.base};
    for (size_t i = 0; i < count; i++)
        sources[i + 1] = operands[i];
    sb_step *step = sb_emit_step(emitter, form, result, sources, count + 1);
    step->offset = address.offset;
    step->space = address.space;
    step->accesses = address.space != SB_MOD_PARAM;
    step->alignment = (uint8_t)((sb_type_bits(form.type) + 7) / 8);
    return step;
}

sb_draft_block *sb_end_basic_block(sb_emitter *emitter, sb_ending ending, uint32_t next, const sb_slot *sources,
                                   size_t count)
{
    sb_draft_block *basic_block = current(emitter);
    basic_block->body_count = basic_block->steps.count;
    basic_block->basic_block.ending = ending;
    basic_block->basic_block.next = next;
    bool is_own = ending == SB_ENDING_BARRIER || ending == SB_ENDING_COLLECTIVE;
    sb_emit_step(emitter, is_own ? emitter->instruction->form : (sb_form){SB_OP_BRA}, SB_NO_SLOT, sources, count);
    emitter->current = next;
    return basic_block;
}

void sb_emit_branch(sb_emitter *emitter, sb_slot predicate, bool when, uint32_t target)
{
    uint32_t onward = sb_add_basic_block(emitter->draft);
    sb_end_basic_block(emitter, SB_ENDING_BRANCH, when ? onward : target, &predicate, 1)->basic_block.taken =
        when ? target : onward;
    emitter->current = onward;
}

void sb_emit_jump(sb_emitter *emitter, uint32_t target)
{
    sb_end_basic_block(emitter, SB_ENDING_JUMP, target, NULL, 0);
    emitter->current = sb_add_basic_block(emitter->draft);
}

void sb_emit_failure(sb_emitter *emitter, sb_result_code status, const char *message)
{
    sb_basic_block *basic_block =
        &sb_end_basic_block(emitter, SB_ENDING_FAILURE, sb_add_basic_block(emitter->draft), NULL, 0)->basic_block;
    basic_block->status = status;
    basic_block->message = message;
}
