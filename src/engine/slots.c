// Gives each value a slot. What is the same for a whole launch is computed once, in the prologue. What lives within
// one basic block shares a few slots that stay in the cache, and is written whole even by a diverged warp.
#include "engine/draft.h"

typedef struct usage {
    uint32_t writes, reads;
    uint32_t alias; // the value that it is a copy of, or itself
    bool fixed;     // never changes while a warp runs
    bool uniform;   // nor between warps
    const sb_draft_block *home;
    bool is_long_lived; // is live outside its home basic block
    const sb_step *last_use;
    bool has_slot;
    uint32_t slot;
} usage;

typedef struct allocator {
    sb_draft *draft;
    usage *values;
    SB_LIST(uint32_t) free_slots[SB_WIDTH_64 + 1]; // by width, so that a result overlaps a source only lane for lane
} allocator;

static bool is_uniform_special(uint64_t special)
{
    return (special >= SB_SPECIAL_NTID_X && special <= SB_SPECIAL_NTID_Z) ||
           (special >= SB_SPECIAL_NCTAID_X && special <= SB_SPECIAL_NCTAID_Z);
}

// Floating-point arithmetic stays where it is, so that observers see all of it.
static bool can_hoist(const sb_step *step, const sb_program *program)
{
    if (step->form.op == SB_OP_LD) {
        uint64_t size = sb_type_bits(step->form.type) / 8;
        return step->space == SB_MOD_PARAM && step->sources[0].is_literal &&
               step->instruction->sources[0].kind == SB_OPERAND_VARIABLE && step->offset >= 0 &&
               (uint64_t)step->offset + size <= program->parameter_size &&
               (uint64_t)step->offset % step->alignment == 0;
    }
    if (step->accesses || step->run || !step->source_count)
        return false;
    return step->form.op == SB_OP_MOV ||
           (sb_kind_of(step->form.type) < SB_KIND_FLOAT && sb_kind_of(step->form.source_type) < SB_KIND_FLOAT);
}

// Returns whether the step is no longer needed where it stands.
static bool hoist(allocator *slots, sb_step *step)
{
    bool uniform = true;
    for (unsigned i = 0; i < step->source_count; i++)
        uniform &= slots->values[slots->values[step->sources[i].index].alias].uniform;
    usage *result = &slots->values[step->result.index];
    // Compilers write atom where red would do, and only an atom whose result is read can be waiting for something.
    if (step->form.op == SB_OP_ATOM && !result->reads)
        step->result = (sb_slot){0};
    if (!step->result.width || result->writes != 1)
        return false;
    uint32_t source = slots->values[step->sources[0].index].alias;
    if (step->form.op == SB_OP_MOV && step->source_count == 1 && !step->form.vector && slots->values[source].fixed &&
        step->sources[0].width == step->result.width) {
        result->alias = source;
        return true;
    }
    if (!uniform || !can_hoist(step, slots->draft->program))
        return false;
    result->fixed = result->uniform = result->is_long_lived = true;
    SB_PUSH(slots->draft->arena, slots->draft->prologue, *step);
    return true;
}

static void hoist_from(allocator *slots, sb_draft_block *basic_block)
{
    uint32_t kept = 0, body_count = basic_block->body_count;
    for (uint32_t i = 0; i < basic_block->steps.count; i++) {
        if (i < body_count && hoist(slots, &basic_block->steps.items[i]))
            basic_block->body_count--;
        else
            basic_block->steps.items[kept++] = basic_block->steps.items[i];
    }
    basic_block->steps.count = kept;
}

static void note_use(allocator *slots, const sb_draft_block *basic_block, const sb_step *step, sb_slot *slot,
                     bool reads)
{
    slot->index = slots->values[slot->index].alias;
    slot->is_literal = slots->draft->values.items[slot->index].kind == SB_VALUE_LITERAL;
    usage *value = &slots->values[slot->index];
    // Other lanes run while some wait at a barrier or a warp operation, and would overwrite a reused slot.
    bool waits = basic_block && step >= basic_block->steps.items + basic_block->body_count &&
                 (basic_block->basic_block.ending == SB_ENDING_BARRIER ||
                  basic_block->basic_block.ending == SB_ENDING_COLLECTIVE);
    value->is_long_lived |= waits || (value->home ? value->home != basic_block : reads);
    value->home = basic_block;
    value->last_use = step;
}

static void note_uses(allocator *slots, const sb_draft_block *basic_block, sb_step *step)
{
    for (unsigned i = 0; i < step->source_count; i++)
        note_use(slots, basic_block, step, &step->sources[i], true);
    if (step->result.width)
        note_use(slots, basic_block, step, &step->result, false);
}

static uint32_t slot_of(allocator *slots, uint32_t index)
{
    sb_draft *draft = slots->draft;
    usage *value = &slots->values[index];
    const sb_draft_value *drafted = &draft->values.items[index];
    if (value->has_slot)
        return value->slot;
    value->has_slot = true;
    if (!value->is_long_lived && slots->free_slots[drafted->width].count)
        return value->slot = slots->free_slots[drafted->width].items[--slots->free_slots[drafted->width].count];
    value->slot = draft->program->slot_count;
    draft->program->slot_count += drafted->width == SB_WIDTH_64 ? 2 : 1;

    sb_preset preset = {{value->slot, drafted->width}, drafted->number};
    if (drafted->kind == SB_VALUE_LITERAL)
        SB_PUSH(draft->keep, draft->code->literals, preset);
    else if (drafted->kind == SB_VALUE_SPECIAL && value->uniform)
        SB_PUSH(draft->keep, draft->code->launch_specials, preset);
    else if (drafted->kind == SB_VALUE_SPECIAL)
        SB_PUSH(draft->keep, draft->code->warp_specials, preset);
    return value->slot;
}

static void release(allocator *slots, uint32_t index, const sb_step *step)
{
    usage *value = &slots->values[index];
    if (value->is_long_lived || value->last_use != step)
        return;
    value->last_use = NULL;
    SB_PUSH(slots->draft->arena, slots->free_slots[slots->draft->values.items[index].width], value->slot);
}

static void assign(allocator *slots, sb_step *step)
{
    uint32_t result = step->result.index;
    for (unsigned i = 0; i < step->source_count; i++) {
        uint32_t source = step->sources[i].index;
        step->sources[i].index = slot_of(slots, source);
        release(slots, source, step);
    }
    if (!step->result.width)
        return;
    step->result.index = slot_of(slots, result);
    step->merges = slots->values[result].is_long_lived;
    release(slots, result, step);
}

static void count_uses(allocator *slots, const sb_step *step)
{
    slots->values[step->result.index].writes += step->result.width != SB_WIDTH_NONE;
    for (unsigned i = 0; i < step->source_count; i++)
        slots->values[step->sources[i].index].reads++;
}

void sb_assign_slots(sb_draft *draft)
{
    allocator slots = {draft, SB_NEW(draft->arena, usage, draft->values.count)};
    for (uint32_t i = 0; i < draft->values.count; i++) {
        const sb_draft_value *value = &draft->values.items[i];
        slots.values[i] = (usage){.alias = i,
                                  .fixed = value->kind != SB_VALUE_COMPUTED,
                                  .uniform = value->kind == SB_VALUE_LITERAL ||
                                             (value->kind == SB_VALUE_SPECIAL && is_uniform_special(value->number))};
    }
    SB_EACH (basic_block, draft->order)
        SB_EACH (step, (*basic_block)->steps)
            count_uses(&slots, step);
    SB_EACH (basic_block, draft->order)
        hoist_from(&slots, *basic_block);

    SB_EACH (step, draft->prologue)
        note_uses(&slots, NULL, step);
    SB_EACH (basic_block, draft->order)
        SB_EACH (step, (*basic_block)->steps)
            note_uses(&slots, *basic_block, step);

    draft->program->slot_count = 2; // slot 0 stands for every absent operand
    SB_EACH (step, draft->prologue)
        assign(&slots, step);
    SB_EACH (basic_block, draft->order)
        SB_EACH (step, (*basic_block)->steps)
            assign(&slots, step);
}
