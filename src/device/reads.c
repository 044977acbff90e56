#include "device/reads.h"

#include "analysis/values/exact.h"
#include "experiments/advance.h"

#include <string.h>

typedef struct survey {
    sb_arena *arena;
    sb_launch launch;
    const sb_standalone *standalone;
    sb_reads *reads;
    sb_exact *exact; // for this run, or NULL
    sb_observer observer;
} survey;

// The copies are placed in the buffers' order, so an allocation's serial number names its buffer. What the kernel
// allocates comes after them.
static sb_reads *touch(const survey *work, const sb_allocation *allocation)
{
    if (!allocation || allocation->serial > work->standalone->buffers.count)
        return NULL;
    sb_reads *reads = &work->reads[allocation->serial - 1];
    reads->is_touched = true;
    return reads;
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    const survey *work = self;
    sb_reads *reads = access->space == SB_MOD_GLOBAL ? touch(work, access->allocation) : NULL;
    if (!reads || access->kind == SB_ACCESS_STORE)
        return;
    if (!reads->bits)
        reads->bits = SB_NEW(work->arena, uint8_t, access->allocation->size / 8 + 1);
    SB_EACH_LANE (lane, access->lanes)
        reads->bits[access->offsets[lane] / 8] |= (uint8_t)(((1U << access->size) - 1) << access->offsets[lane] % 8);
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    (void)warp;
    touch(self, invalid_access->nearest);
}

static sb_observer *fork_survey(void *self, sb_arena *arena)
{
    const survey *work = self;
    survey *fork = SB_NEW(arena, survey, 1);
    *fork = (survey){arena, .standalone = work->standalone, SB_NEW(arena, sb_reads, work->standalone->buffers.count),
                     .observer = work->observer};
    fork->observer.self = fork;
    return &fork->observer;
}

static void merge_survey(void *self, void *fork)
{
    const survey *work = self;
    for (uint32_t i = 0; i < work->standalone->buffers.count; i++) {
        sb_reads *reads = &work->reads[i];
        const sb_reads *part = &((const survey *)fork)->reads[i];
        size_t size = work->standalone->buffers.items[i].size / 8 + 1;
        reads->is_touched |= part->is_touched;
        if (part->bits && !reads->bits)
            reads->bits = SB_NEW(work->arena, uint8_t, size);
        for (size_t at = 0; part->bits && at < size; at++)
            reads->bits[at] |= part->bits[at];
    }
}

static void run_on_copies(void *context)
{
    survey *work = context;
    sb_launch launch = work->launch;
    SB_EACH (buffer, work->standalone->buffers) {
        sb_memory_kind kind = buffer->kind == SB_MEMORY_HEAP ? SB_MEMORY_HEAP : SB_MEMORY_DEVICE;
        sb_allocation *copy = sb_need(sb_memory_place(launch.memory, kind, buffer->address, buffer->size));
        if (buffer->bytes)
            memcpy(copy->bytes, buffer->bytes, buffer->size);
        else
            sb_memory_free(launch.memory, copy);
    }
    if (work->standalone->request.cooperative)
        launch.grid_workspace =
            ((sb_allocation *)sb_need(sb_memory_allocate(launch.memory, SB_MEMORY_VARIABLE, SB_WORKSPACE_BYTES, NULL)))
                ->address;
    work->observer = (sb_observer){work, .access = on_access, .invalid_access = on_invalid_access, .fork = fork_survey,
                                   .merge = merge_survey};
    sb_observer *observers[] = {&work->observer, work->exact ? sb_exact_observer(work->exact, &launch, NULL) : NULL};
    launch.observers = observers;
    launch.observer_count = work->exact ? 2 : 1;
    sb_outcome outcome = {0};
    if (sb_run(&launch, &outcome) == SB_MEMORY_EXHAUSTED)
        sb_raise(outcome.error.status, "%s", outcome.error.message);
    // Other arithmetic may keep a loop from ending.
    enum { SLACK = 16, LEAST_WORK = 1 << 20 };
    work->launch.work_limit = work->launch.work_limit ?: SLACK * outcome.work + LEAST_WORK;
}

static void end_run(void *context)
{
    survey *work = context;
    sb_exact_delete(work->exact);
    sb_memory_delete(work->launch.memory);
}

static void run(survey *work, const sb_program *program, bool is_exact)
{
    work->launch.program = program;
    work->exact = is_exact ? sb_exact_new(SB_DOUBLE_DOUBLE_BITS, false) : NULL;
    work->launch.memory = sb_need(sb_memory_new());
    sb_finally(run_on_copies, end_run, work);
}

static bool makes_decisions(const sb_program *program)
{
    SB_EACH_STEP (step, program)
        if (sb_decides(step) && !sb_is_math_library(step->function))
            return true;
    return false;
}

sb_reads *sb_memory_reads(sb_arena *arena, sb_kernel *kernel, const sb_launch *launch, const sb_standalone *standalone)
{
    survey work = {arena, *launch, standalone, SB_NEW(arena, sb_reads, standalone->buffers.count)};
    work.launch.output = NULL;
    run(&work, kernel->program, false);
    unsigned behaviours = sb_kernel_behaviours(kernel);
    // Rounding reaches an address only through a comparison or a conversion.
    bool decides = makes_decisions(sb_kernel_variant(kernel, 0));
    for (unsigned one = 1; one <= behaviours; one <<= 1)
        if (behaviours & one && (decides || one == 1U << SB_BEHAVIOUR_CONVERSION))
            run(&work, sb_kernel_variant(kernel, one), false);
    if (decides && behaviours & (behaviours - 1))
        run(&work, sb_kernel_variant(kernel, behaviours), false);
    if (kernel->strict) {
        run(&work, sb_kernel_strict_variant(kernel, 1U << SB_BEHAVIOUR_FAST_MATH), false);
        run(&work, sb_kernel_strict_variant(kernel, SB_ALL_BEHAVIOURS), false);
    }
    if (decides)
        run(&work, sb_exact_variant(kernel), true);
    return work.reads;
}

static void copy_loaded(const sb_function *kernel, const uint8_t *from, uint8_t *to)
{
    for (uint32_t index = 0; index < kernel->parameters.count; index++) {
        const sb_variable *parameter = kernel->parameters.items[index].variable;
        uint32_t start = sb_parameter_offset(kernel, index);
        SB_EACH (instruction, kernel->instructions) {
            for (uint32_t i = 0; i < instruction->source_count; i++) {
                const sb_operand *source = &instruction->sources[i];
                if (source->kind != SB_OPERAND_VARIABLE || source->variable != parameter)
                    continue;
                const sb_form *form = &instruction->form;
                uint64_t offset = source->value, size = sb_type_bits(form->type) / 8 * (form->vector ?: 1);
                // Once its address is taken, any of it may be read.
                if (form->op != SB_OP_LD || offset > parameter->size || size > parameter->size - offset)
                    offset = 0, size = parameter->size;
                memcpy(to + start + offset, from + start + offset, size);
            }
        }
    }
}

const void *sb_parameters_read(sb_arena *arena, const sb_kernel *kernel, const void *parameters)
{
    const sb_function *function = kernel->function;
    uint8_t *kept = SB_NEW(arena, uint8_t, sb_parameter_offset(function, function->parameters.count));
    copy_loaded(function, parameters, kept);
    if (kernel->reference)
        copy_loaded(kernel->reference, parameters, kept);
    if (kernel->strict)
        copy_loaded(kernel->strict, parameters, kept);
    return kept;
}
