#include "experiments/snapshot.h"

enum { WORK_FACTOR = 16, LEAST_LIMIT = 1 << 22 }; // a replay may take this many times the launch's work

// A compiler may store floats, or several small elements at once, as untyped bits. Then the declared type is used.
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

void sb_snapshot_add_output(sb_snapshot *snapshot, const sb_allocation *allocation, const sb_step *step)
{
    SB_EACH (output, snapshot->outputs)
        if (output->allocation == allocation)
            return;
    for (uint32_t i = 0; i < allocation->part_count; i++)
        SB_PUSH(&snapshot->arena, snapshot->outputs,
                sb_span_of_part(allocation, i, sb_type_of_output(allocation, step)));
    if (!allocation->part_count)
        SB_PUSH(&snapshot->arena, snapshot->outputs,
                (sb_span){allocation, sb_type_of_output(allocation, step), 0, allocation->size});
}

void sb_snapshot_add_printing(sb_snapshot *snapshot, sb_overlay *before)
{
    const sb_program *programs[] = {snapshot->kernel->program, sb_kernel_variant(snapshot->kernel, 0),
                                    sb_kernel_strict_variant(snapshot->kernel, SB_ALL_BEHAVIOURS), NULL};
    sb_printout *printout = sb_printout_new(&snapshot->arena, snapshot->info, programs);
    if (!printout)
        return;
    sb_launch launch = sb_snapshot_launch(snapshot, snapshot->kernel->program, sb_snapshot_overlay(snapshot, before));
    launch.printer = sb_printout_recorder(printout);
    bool finished = sb_replay(snapshot, launch, NULL);
    sb_overlay_clear(launch.overlay);
    snapshot->printed = finished ? sb_printout_allocate(printout, before, snapshot->report) : NULL;
    if (!snapshot->printed)
        return;
    snapshot->printout = printout;
    const sb_span *array;
    for (uint32_t i = 0; (array = sb_printout_array(printout, i)); i++)
        SB_PUSH(&snapshot->arena, snapshot->outputs, *array);
}

sb_overlay *sb_snapshot_overlay(sb_snapshot *snapshot, const sb_overlay *parent)
{
    sb_overlay *overlay = SB_NEW(&snapshot->arena, sb_overlay, 1);
    overlay->parent = parent;
    SB_PUSH(&snapshot->arena, snapshot->overlays, overlay);
    return overlay;
}

void sb_snapshot_free(sb_snapshot *snapshot)
{
    SB_EACH (overlay, snapshot->overlays)
        sb_overlay_clear(*overlay);
    if (snapshot->printed)
        sb_memory_free(snapshot->info->launch->memory, snapshot->printed);
    sb_arena_free(&snapshot->arena);
    *snapshot = (sb_snapshot){0};
}

sb_launch sb_snapshot_launch(const sb_snapshot *snapshot, const sb_program *program, sb_overlay *overlay)
{
    sb_launch launch = *snapshot->info->launch;
    launch.program = program;
    launch.overlay = overlay;
    launch.first_block = snapshot->blocks.first;
    launch.block_count = snapshot->blocks.count;
    launch.work_limit = WORK_FACTOR * snapshot->work + LEAST_LIMIT;
    launch.output = NULL;
    launch.printer = snapshot->printout ? sb_printout_printer(snapshot->printout) : (sb_printer){0};
    return launch;
}

void sb_finish_replay(const sb_snapshot *snapshot, sb_overlay *overlay)
{
    if (snapshot->printout)
        sb_printout_align(snapshot->printout, overlay);
}

static void note_output(void *snapshot, sb_allocation *allocation, const sb_step *step)
{
    sb_snapshot_add_output(snapshot, allocation, step);
}

bool sb_replay(sb_snapshot *snapshot, sb_launch launch, sb_observer *observer)
{
    launch.writing = note_output;
    launch.context = snapshot;
    if (sb_run_again(launch, observer))
        return false;
    sb_finish_replay(snapshot, launch.overlay);
    return true;
}

sb_overlay *sb_replay_blocks(sb_snapshot *snapshot, const sb_program *program, const sb_overlay *parent,
                             sb_blocks blocks, sb_observer *observer)
{
    sb_launch launch = sb_snapshot_launch(snapshot, program, sb_snapshot_overlay(snapshot, parent));
    launch.first_block = blocks.first;
    launch.block_count = blocks.count;
    if (sb_replay(snapshot, launch, observer))
        return launch.overlay;
    sb_overlay_clear(launch.overlay);
    return NULL;
}

void sb_discard(sb_overlay *overlay)
{
    if (overlay)
        sb_overlay_clear(overlay);
}

sb_difference sb_compare_outputs(const sb_snapshot *snapshot, const sb_overlay *one, const sb_overlay *other)
{
    return sb_compare_spans(snapshot->outputs, one, other);
}

sb_difference sb_compare_spans(sb_span_list spans, const sb_overlay *one, const sb_overlay *other)
{
    sb_difference difference = {0};
    SB_EACH (output, spans)
        sb_measure_difference(&difference, *output, sb_overlay_read(one, output->allocation),
                              sb_overlay_read(other, output->allocation));
    return difference;
}

sb_difference sb_compare_programs(sb_snapshot *snapshot, const sb_program *one, const sb_program *other)
{
    sb_overlay *first = sb_replay_blocks(snapshot, one, snapshot->before, snapshot->blocks, NULL);
    sb_overlay *second = first ? sb_replay_blocks(snapshot, other, snapshot->before, snapshot->blocks, NULL) : NULL;
    sb_difference difference = second ? sb_compare_outputs(snapshot, first, second) : (sb_difference){0};
    sb_discard(first);
    sb_discard(second);
    return difference;
}

void sb_announce(const sb_snapshot *snapshot, const char *activity)
{
    sb_progress *progress = snapshot->info->launch->progress;
    if (progress)
        snprintf(progress->activity, sizeof progress->activity, "%s", activity);
}
