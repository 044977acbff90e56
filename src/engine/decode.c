// The way from a kernel's instructions to code that the scheduler can run.
#include "engine/access.h"
#include "engine/deferred.h"
#include "engine/draft.h"
#include "engine/scalar.h"
#include "engine/services.h"
#include "engine/vector.h"

enum { MOST_SLOTS = 1 << 19 }; // 64 MiB a warp

static sb_handler *choose_handler(sb_step *step, bool vector)
{
    sb_op op = step->form.op;
    if (op == SB_OP_LD || op == SB_OP_ST || op == SB_OP_ATOM || op == SB_OP_RED) {
        sb_prepare_access(step);
        return (vector ? sb_vector_access(step) : NULL) ?: sb_run_access;
    }
    if (!step->source_count || op == SB_OP_ISSPACEP)
        return sb_run_special;
    if (!step->evaluate)
        step->evaluate = sb_evaluator_of(&step->form, step->part, step->source_count);
    return (vector ? sb_vector_form(step) : NULL) ?: sb_run_scalar;
}

static void finish(sb_draft *draft)
{
    bool vector = !draft->decoding->portable && sb_has_vector_unit();
    sb_program *program = draft->program;
    size_t count = draft->prologue.count;
    SB_EACH (basic_block, draft->order)
        count += (*basic_block)->steps.count;
    sb_step *steps = SB_NEW(draft->keep, sb_step, count), *step = steps;
    sb_basic_block *basic_blocks = SB_NEW(draft->keep, sb_basic_block, draft->order.count);

    SB_EACH (hoisted, draft->prologue) {
        *step = *hoisted;
        step->run = choose_handler(step, vector);
        step++;
    }
    SB_EACH (drafted, draft->order) {
        sb_basic_block *basic_block = &basic_blocks[(*drafted)->position];
        *basic_block = (*drafted)->basic_block;
        basic_block->first = step;
        basic_block->last = step + (*drafted)->body_count;
        basic_block->only_exits = basic_block->ending == SB_ENDING_EXIT && basic_block->first == basic_block->last;
        SB_EACH (original, (*drafted)->steps) {
            *step = *original;
            if (step < basic_block->last && !step->run)
                step->run = choose_handler(step, vector);
            step++;
        }
    }
    for (size_t i = 0; i < count; i++) {
        steps[i].index = (uint32_t)i;
        draft->code->polls |= steps[i].space != SB_MOD_SHARED && sb_polls(&steps[i]);
        sb_op op = steps[i].form.op;
        bool is_timed = steps[i].run == sb_run_special && op != SB_OP_ACTIVEMASK && op != SB_OP_ISSPACEP;
        draft->code->needs_one_thread |= program->allocates || sb_polls(&steps[i]) || sb_prints(&steps[i]) || is_timed;
    }
    draft->code->defers = !draft->code->polls && sb_may_defer(steps, count);
    program->steps = steps;
    program->step_count = (uint32_t)count;
    draft->code->basic_blocks = basic_blocks;
    draft->code->prologue_count = draft->prologue.count;
    draft->code->merge = vector ? sb_vector_merge : sb_merge_lanes;
}

static void decode(void *context)
{
    sb_draft *draft = context;
    sb_plan_frames(draft, draft->program->kernel);
    sb_lower(draft);
    sb_lay_out(draft);
    sb_trace_provenance(draft);
    sb_assign_slots(draft);
    if (draft->program->slot_count > MOST_SLOTS)
        sb_raise(SB_UNSUPPORTED, "%s keeps more than %d values at once; split it", draft->program->kernel->name,
                 MOST_SLOTS);
    finish(draft);
}

const sb_program *sb_decode(sb_arena *arena, const sb_function *kernel, const sb_decoding *decoding)
{
    if (kernel->refusal)
        sb_raise(SB_UNSUPPORTED, "%s", kernel->refusal);
    if (!kernel->is_defined || !kernel->is_kernel)
        sb_raise(SB_INVALID, "no module defines a kernel named %s", kernel->name);
    sb_arena scratch = {0};
    sb_draft draft = {&scratch, arena, decoding, SB_NEW(arena, sb_program, 1), SB_NEW(arena, sb_decoded, 1)};
    draft.program->kernel = kernel;
    draft.program->code = draft.code;
    sb_with_arena(&scratch, decode, &draft);
    return draft.program;
}
