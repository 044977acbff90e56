#include "experiments/trial.h"

enum { PATIENCE = 16, LEAST_LIMIT = 1 << 22 }; // a replay may take this many times the launch's work

// A compiler may store floats, or several small elements at once, as so many bits; then the declared type tells.
sb_type sb_type_of_output(const sb_allocation *allocation, const sb_step *step)
{
    sb_type declared = allocation->array.type, stored = step->form.type;
    sb_type type =
        declared && !sb_is_floating(stored) && sb_bytes_of(stored) >= sb_bytes_of(declared) ? declared : stored;
    return type == SB_TYPE_PRED     ? SB_TYPE_U8
           : type == SB_TYPE_F16X2  ? SB_TYPE_F16
           : type == SB_TYPE_BF16X2 ? SB_TYPE_BF16
                                    : type;
}

sb_span sb_span_of_part(const sb_allocation *allocation, uint32_t index, sb_type otherwise)
{
    const sb_array_view *part = &allocation->parts[index];
    size_t offset = part->address - allocation->address, room = allocation->size - offset;
    return (sb_span){allocation, part->type ? part->type : otherwise, offset,
                     part->extent < room ? part->extent : room};
}

void sb_trial_note_output(sb_trial *trial, const sb_allocation *allocation, const sb_step *step)
{
    SB_EACH (output, trial->outputs)
        if (output->allocation == allocation)
            return;
    for (uint32_t i = 0; i < allocation->part_count; i++)
        SB_PUSH(&trial->arena, trial->outputs, sb_span_of_part(allocation, i, sb_type_of_output(allocation, step)));
    if (!allocation->part_count)
        SB_PUSH(&trial->arena, trial->outputs,
                (sb_span){allocation, sb_type_of_output(allocation, step), 0, allocation->size});
}

void sb_trial_note_printing(sb_trial *trial, sb_overlay *before)
{
    const sb_program *programs[] = {trial->kernel->program, sb_kernel_variant(trial->kernel, 0),
                                    sb_kernel_strict_variant(trial->kernel, SB_ALL_BEHAVIOURS), NULL};
    sb_printout *printout = sb_printout_new(&trial->arena, trial->info, programs);
    if (!printout)
        return;
    sb_launch launch = sb_trial_launch(trial, trial->kernel->program, sb_trial_overlay(trial, before));
    launch.printer = sb_printout_recorder(printout);
    bool finished = sb_replay(trial, launch, NULL);
    sb_overlay_clear(launch.overlay);
    trial->printed = finished ? sb_printout_allocate(printout, before, trial->report) : NULL;
    if (!trial->printed)
        return;
    trial->printout = printout;
    const sb_span *array;
    for (uint32_t i = 0; (array = sb_printout_array(printout, i)); i++)
        SB_PUSH(&trial->arena, trial->outputs, *array);
}

const sb_allocation *sb_next_argument(const sb_launch *launch, size_t *next)
{
    const sb_function *kernel = launch->program->kernel;
    const sb_allocation *allocation = NULL;
    uint64_t address;
    for (size_t size = sb_parameter_offset(kernel, kernel->parameters.count);
         !allocation && *next + sizeof address <= size; *next += sizeof address) {
        memcpy(&address, (const uint8_t *)launch->parameters + *next, sizeof address);
        allocation = sb_memory_find(launch->memory, address);
    }
    return allocation;
}

sb_overlay *sb_trial_overlay(sb_trial *trial, const sb_overlay *parent)
{
    sb_overlay *overlay = SB_NEW(&trial->arena, sb_overlay, 1);
    overlay->parent = parent;
    SB_PUSH(&trial->arena, trial->overlays, overlay);
    return overlay;
}

void sb_trial_end(sb_trial *trial)
{
    SB_EACH (overlay, trial->overlays)
        sb_overlay_clear(*overlay);
    if (trial->printed)
        sb_memory_free(trial->info->launch->memory, trial->printed);
    sb_arena_free(&trial->arena);
    *trial = (sb_trial){0};
}

sb_launch sb_trial_launch(const sb_trial *trial, const sb_program *program, sb_overlay *overlay)
{
    sb_launch launch = *trial->info->launch;
    launch.program = program;
    launch.overlay = overlay;
    launch.first_block = trial->blocks.first;
    launch.block_count = trial->blocks.count;
    launch.work_limit = PATIENCE * trial->work + LEAST_LIMIT;
    launch.output = NULL;
    launch.printer = trial->printout ? sb_printout_printer(trial->printout) : (sb_printer){0};
    return launch;
}

void sb_trial_ran(const sb_trial *trial, sb_overlay *overlay)
{
    if (trial->printout)
        sb_printout_align(trial->printout, overlay);
}

static void note_output(void *trial, sb_allocation *allocation, const sb_step *step)
{
    sb_trial_note_output(trial, allocation, step);
}

bool sb_replay(sb_trial *trial, sb_launch launch, sb_observer *observer)
{
    launch.observers = &observer;
    launch.observer_count = observer != NULL;
    launch.writing = note_output;
    launch.context = trial;
    sb_outcome outcome;
    if (sb_run(&launch, &outcome) == SB_MEMORY_EXHAUSTED)
        sb_raise(SB_MEMORY_EXHAUSTED, "%s", outcome.error.message);
    if (!outcome.error.status)
        sb_trial_ran(trial, launch.overlay);
    return !outcome.error.status;
}

sb_overlay *sb_replay_blocks(sb_trial *trial, const sb_program *program, const sb_overlay *parent, sb_blocks blocks,
                             sb_observer *observer)
{
    sb_launch launch = sb_trial_launch(trial, program, sb_trial_overlay(trial, parent));
    launch.first_block = blocks.first;
    launch.block_count = blocks.count;
    if (sb_replay(trial, launch, observer))
        return launch.overlay;
    sb_overlay_clear(launch.overlay);
    return NULL;
}

void sb_discard(sb_overlay *overlay)
{
    if (overlay)
        sb_overlay_clear(overlay);
}

sb_gap sb_trial_gap(const sb_trial *trial, const sb_overlay *one, const sb_overlay *other)
{
    sb_gap gap = {0};
    SB_EACH (output, trial->outputs)
        sb_measure_gap(&gap, *output, sb_overlay_read(one, output->allocation),
                       sb_overlay_read(other, output->allocation));
    return gap;
}

sb_gap sb_gap_between(sb_trial *trial, const sb_program *one, const sb_program *other)
{
    sb_overlay *first = sb_replay_blocks(trial, one, trial->before, trial->blocks, NULL);
    sb_overlay *second = first ? sb_replay_blocks(trial, other, trial->before, trial->blocks, NULL) : NULL;
    sb_gap gap = second ? sb_trial_gap(trial, first, second) : (sb_gap){0};
    sb_discard(first);
    sb_discard(second);
    return gap;
}

void sb_trial_announce(const sb_trial *trial, const char *activity)
{
    sb_progress *progress = trial->info->launch->progress;
    if (progress)
        snprintf(progress->activity, sizeof progress->activity, "%s", activity);
}
