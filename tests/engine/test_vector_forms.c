// Every vector form gives what src/semantics does, on the operands with which that was held against a card.
#include "base/bits.h"
#include "engine/vector.h"
#include "semantics/form_replay.h"
#include "unit.h"

#include <inttypes.h>
#include <stdalign.h>

static form_row sources[SB_MOST_SOURCES];
static alignas(32) uint64_t slots[SB_MOST_SOURCES + 1][SB_LANES];
static unsigned steps_tried;

static sb_slot slot_for(const sb_operand *operand, unsigned row)
{
    unsigned bits = sb_type_bits(operand->type);
    sb_width width = bits == 1 ? SB_WIDTH_PREDICATE : bits == 64 ? SB_WIDTH_64 : SB_WIDTH_32;
    return (sb_slot){row * (uint32_t)sizeof *slots / SB_SLOT_BYTES, width, operand->type};
}

static uint64_t mask_of(sb_slot slot)
{
    return sb_low_bits(sb_type_bits(slot.type));
}

// The bits above a narrow value mean nothing, so they are set to mislead.
static void put(const sb_step *step, unsigned lane, unsigned index)
{
    for (unsigned k = 0; k < step->source_count; k++)
        sb_set_lane_value(slots[k], step->sources[k].width, lane,
                          sources[k][index] | (index * UINT64_C(0x9e3779b97f4a7c15) & ~mask_of(step->sources[k])));
}

static uint64_t reference(const sb_step *step, unsigned index)
{
    uint64_t in[SB_MOST_SOURCES] = {0};
    for (unsigned k = 0; k < step->source_count; k++)
        in[k] = sources[k][index];
    return step->evaluate(&step->form, in) & mask_of(step->result);
}

static bool agrees(const sb_step *step, const void *result, unsigned lane, unsigned index)
{
    uint64_t got = sb_lane_value(result, step->result.width, lane) & mask_of(step->result);
    if (got == reference(step, index))
        return true;
    print_error("from %" PRIx64 " %" PRIx64 " %" PRIx64 ": %" PRIx64 ", not %" PRIx64 "\n", sources[0][index],
                sources[1][index], sources[2][index], got, reference(step, index));
    return false;
}

static void run(const sb_step *step, void *result, sb_lanes active)
{
    sb_warp warp = {(uint8_t *)slots, active, UINT32_MAX};
    step->run(result, slots[0], slots[1], slots[2], step, &warp);
}

// One odd lane sends a whole warp to the scalar path, so each operand is tried three ways: alone, where it cannot hide
// behind its neighbours; with them, writing over a source; and in every lane.
static bool step_agrees(const sb_step *step)
{
    void *result = slots[SB_MOST_SOURCES];
    bool good = true;
    for (unsigned first = 0; good && first < FORM_OPERANDS; first += SB_LANES) {
        SB_ALL_LANES (lane)
            put(step, lane, first + lane);
        SB_ALL_LANES (lane) {
            run(step, result, 1U << lane);
            good = good && agrees(step, result, lane, first + lane);
        }
        void *over = step->result.width == step->sources[0].width ? slots[0] : result;
        run(step, over, UINT32_MAX);
        SB_ALL_LANES (lane)
            good = good && agrees(step, over, lane, first + lane);
    }
    for (unsigned index = 0; good && index < FORM_OPERANDS / 16; index++) {
        SB_ALL_LANES (lane)
            put(step, lane, index);
        run(step, result, UINT32_MAX);
        good = agrees(step, result, index % SB_LANES, index);
    }
    steps_tried++;
    return good;
}

typedef struct trial {
    sb_arena arena;
    const char *text;
    bool good;
} trial;

static void try_variant(trial *job, const sb_instruction *instruction, sb_form form)
{
    for (uint32_t part = 0; part < instruction->result_count; part++) {
        sb_step step = {.form = form,
                        .part = (uint8_t)part,
                        .source_count = (uint8_t)instruction->source_count,
                        .instruction = instruction};
        step.result = slot_for(&instruction->results[part], SB_MOST_SOURCES);
        for (unsigned k = 0; k < step.source_count; k++)
            step.sources[k] = slot_for(&instruction->sources[k], k);
        step.evaluate = sb_evaluator_of(&form, part, step.source_count);
        step.run = step.evaluate ? sb_vector_form(&step) : NULL;
        if (step.run) {
            form_operands(job->text, sources);
            job->good &= step_agrees(&step);
        }
    }
}

// The form itself, as other processors would run it, and, where its type is only a width, with every such type.
static void try_form(void *context)
{
    trial *job = context;
    const sb_instruction *instruction = form_instruction(&job->arena, job->text);
    sb_form form = instruction->form;
    const uint32_t processors[] = {SB_BIT(SB_FLAG_X86), SB_BIT(SB_FLAG_TESLA), 0};
    for (size_t i = 0; i < SB_COUNT(processors); i++) {
        form.flags = instruction->form.flags | processors[i];
        try_variant(job, instruction, form);
    }
    if (form.op == SB_OP_MOV || form.op == SB_OP_SELP)
        for (form.type = SB_TYPE_B16; form.type <= SB_TYPE_S64; form.type++)
            if (sb_type_bits(form.type) == sb_type_bits(instruction->form.type))
                try_variant(job, instruction, form);
}

static bool form_agrees(const char *text, uint64_t recorded)
{
    (void)recorded;
    trial job = {.text = text, .good = true};
    sb_result_code status = sb_protect(try_form, &job, NULL);
    sb_arena_free(&job.arena);
    return status == SB_SUCCESS && job.good;
}

static void every_vector_form_equals_the_reference(void **state)
{
    (void)state;
    if (!sb_has_vector_unit())
        skip();
    assert_true(form_visit_recorded("../semantics/forms.txt", form_agrees) > 0);
    print_message("%u steps have a vector form\n", steps_tried);
    assert_true(steps_tried > 250);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_vector_form_equals_the_reference)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
