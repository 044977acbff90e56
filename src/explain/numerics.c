#include "explain/numerics.h"

#include "checks/naming.h"
#include "explain/advance.h"
#include "explain/differences.h"
#include "explain/discontinuity.h"
#include "explain/exact_run.h"
#include "explain/expectation.h"
#include "explain/folding.h"
#include "explain/non_finite.h"
#include "explain/order.h"
#include "explain/partial_sums.h"
#include "explain/precision.h"
#include "explain/trace.h"
#include "explain/uncompared.h"

#include <stdlib.h>

enum {
    WIDE_WORK = 300000, // after this much, exact values go on in double-double, which is some ten times as fast
    MOST_TRACED = 40,   // threads, over all launches
};

// What kernels have written in an allocation.
typedef struct written {
    sb_span span;
    uint64_t serial;
    bool is_unseen;   // the host has not had it since
    bool is_replayed; // by the versions that are kept
    sb_suspects suspects;
    sb_partial_sums partial_sums;
} written;

struct sb_numerics {
    const sb_settings *settings;
    sb_report *report;
    unsigned threads;
    sb_versions versions;
    sb_conclusions conclusions;
    sb_precision precision;
    sb_expectation expectation;
    SB_LIST(written) written; // by allocation index
    json_t *births, *trace;
    uint64_t exact_work;
    bool has_results; // the host has seen some
    sb_trial trial;
    bool is_chosen, is_settled;
    // libsamebits has surveyed its data to plan its next launches, and would have planned otherwise for some version.
    bool plans_differ;
};

sb_numerics *sb_numerics_new(const sb_settings *settings, sb_memory *memory, sb_report *report, unsigned threads)
{
    sb_numerics *numerics = sb_need(calloc(1, sizeof *numerics));
    *numerics = (sb_numerics){
        settings, report, threads, .conclusions.report = report, .births = json_array(), .trace = json_array()};
    numerics->expectation = (sb_expectation){.path = settings->expect, .report = report};
    sb_versions_start(&numerics->versions, memory, settings->bits, settings->expect);
    return numerics;
}

void sb_numerics_delete(sb_numerics *numerics)
{
    if (!numerics)
        return;
    sb_versions_end(&numerics->versions);
    sb_conclusions_free(&numerics->conclusions);
    sb_arena_free(&numerics->precision.arena);
    sb_arena_free(&numerics->expectation.arena);
    json_decref(numerics->births);
    json_decref(numerics->trace);
    free(numerics);
}

static written *written_in(sb_numerics *numerics, const sb_allocation *allocation)
{
    while (numerics->written.count <= allocation->index)
        SB_PUSH(&numerics->conclusions.arena, numerics->written, (written){0});
    written *record = &numerics->written.items[allocation->index];
    if (record->serial != allocation->serial)
        *record = (written){{allocation, .size = allocation->size}, allocation->serial};
    return record;
}

static sb_host_result result_of(sb_numerics *numerics, sb_span span, const sb_world *gpu, sb_place place)
{
    const sb_versions *versions = &numerics->versions;
    return (sb_host_result){sb_versions_retype(versions, span),
                            sb_world_read(gpu, span.allocation),
                            sb_world_read(&versions->list[0].world, span.allocation),
                            sb_world_read(&versions->working, span.allocation),
                            versions->exact,
                            place,
                            written_in(numerics, span.allocation)->suspects,
                            .versions = versions};
}

static void judge(sb_numerics *numerics, const sb_host_result *result)
{
    if (numerics->settings->command != SB_COMMAND_WHY)
        return;
    sb_judge_precision(&numerics->precision, &numerics->conclusions, result);
    sb_update_conclusions(&numerics->conclusions, result);
}

// Values are judged when they reach the host: until then, a loss of digits may be in something that nobody needs.
static void show_host(sb_numerics *numerics, const sb_allocation *allocation, size_t offset, size_t size,
                      sb_place place)
{
    written *record = written_in(numerics, allocation);
    const sb_versions *versions = &numerics->versions;
    numerics->plans_differ = !record->span.type && (sb_world_copy(&versions->list[0].world, allocation) ||
                                                    sb_world_copy(&versions->working, allocation));
    if (!record->span.type)
        return;
    const sb_array_view *part = sb_part_at(allocation, allocation->address + offset);
    sb_type type = part && part->type ? part->type : record->span.type;
    sb_host_result result = result_of(numerics, (sb_span){allocation, type, offset, size}, NULL, place);
    numerics->has_results = true;
    record->is_unseen = false;
    if (size == allocation->size)
        sb_report_partial_sums(&numerics->conclusions, &record->partial_sums);
    judge(numerics, &result);
    sb_expectation_offer(&numerics->expectation, &numerics->versions, &result, !numerics->conclusions.has_gaps);
}

void sb_numerics_transfer(sb_numerics *numerics, const sb_transfer *transfer)
{
    const sb_allocation *to = transfer->to, *from = transfer->from;
    if (from && (!to || sb_host_can_write(to)))
        show_host(numerics, from, transfer->from_offset, transfer->size, transfer->place);
    if (!to)
        return;
    sb_versions_transfer(&numerics->versions, transfer);
    written source = from ? *written_in(numerics, from) : (written){0}, *target = written_in(numerics, to);
    target->partial_sums.count = 0;
    target->suspects = source.suspects | (transfer->size < to->size ? target->suspects : 0);
    if (source.span.type) {
        target->span.type = source.span.type;
        target->is_replayed |= source.is_replayed;
    }
}

// A program that only prints from its kernels still has results: whatever they left.
static void show_if_nothing_was_seen(sb_numerics *numerics, const sb_allocation *allocation)
{
    if (numerics->has_results || !written_in(numerics, allocation)->is_unseen)
        return;
    show_host(numerics, allocation, 0, allocation->size, (sb_place){0});
    numerics->has_results = false;
}

void sb_numerics_freeing(sb_numerics *numerics, const sb_allocation *allocation)
{
    sb_versions_reset(&numerics->versions, allocation);
}

// What the versions have found out about an allocation is judged now, since they are about to lose it.
static void judge_early(sb_numerics *numerics, const sb_allocation *allocation, const sb_world *gpu)
{
    written *record = written_in(numerics, allocation);
    if (record->is_replayed && !allocation->part_count) {
        sb_host_result result = result_of(numerics, record->span, gpu, (sb_place){0});
        result.is_early = true;
        judge(numerics, &result);
    }
    for (uint32_t i = 0; record->is_replayed && i < allocation->part_count; i++) {
        sb_host_result result =
            result_of(numerics, sb_span_of_part(allocation, i, record->span.type), gpu, (sb_place){0});
        result.is_early = true;
        judge(numerics, &result);
    }
    record->is_replayed = false;
}

static void give_up(sb_numerics *numerics, const sb_allocation *allocation, const sb_world *gpu)
{
    judge_early(numerics, allocation, gpu);
    numerics->conclusions.has_gaps = true;
    sb_versions_reset(&numerics->versions, allocation);
}

void sb_numerics_overtaken(sb_numerics *numerics, const sb_allocation *allocation)
{
    judge_early(numerics, allocation, NULL);
    numerics->conclusions.has_gaps |= written_in(numerics, allocation)->span.type != SB_TYPE_NONE;
}

void sb_numerics_begin(sb_numerics *numerics, sb_kernel *kernel, const sb_scene *scene, bool is_chosen)
{
    numerics->trial =
        (sb_trial){.kernel = kernel, .scene = scene, .report = numerics->report, .before = &numerics->versions.before};
    numerics->is_chosen = is_chosen && json_array_size(numerics->trace) < MOST_TRACED;
    if (is_chosen && scene->launch->program->allocates) {
        sb_report_unchecked(numerics->report,
                            "%s calls malloc or free, so it cannot be replayed, and its arithmetic was not examined.",
                            kernel->name);
        numerics->is_chosen = false;
    }
    numerics->is_settled = !numerics->is_chosen;
    numerics->plans_differ &= kernel->image->is_library;
    if (numerics->is_chosen)
        sb_versions_catch_up(&numerics->versions);
}

void sb_numerics_writing(sb_numerics *numerics, const sb_allocation *allocation, const sb_step *step)
{
    if (numerics->is_chosen)
        sb_world_write(&numerics->versions.before, allocation);
    else
        give_up(numerics, allocation, NULL);
    sb_trial_note_output(&numerics->trial, allocation, step);
    written *record = written_in(numerics, allocation);
    // The integers that libsamebits stores are its own affair.
    if (!numerics->trial.kernel->image->is_library || sb_is_floating(sb_type_of_output(allocation, step)))
        record->span.type = sb_type_of_output(allocation, step);
    record->is_unseen = true;
    record->partial_sums.count = 0;
}

// What runs between starting the exact shadow and waiting for it.
static void experiment(void *context, const sb_world *cpu_after)
{
    sb_numerics *numerics = context;
    sb_trial *trial = &numerics->trial;
    sb_version *cpu = &numerics->versions.list[0];
    if (cpu_after && sb_follows_sums(trial, sb_kernel_reference(trial->kernel, SB_ALL_BEHAVIOURS))) {
        sb_find_order(trial, &numerics->conclusions, cpu->sums);
        SB_EACH (output, trial->outputs)
            written_in(numerics, output->allocation)->partial_sums = sb_find_partial_sums(trial, cpu->sums, *output);
    }
    sb_gap gap = cpu_after ? sb_trial_gap(trial, trial->gpu, cpu_after) : (sb_gap){0};
    sb_find_differences(trial, &numerics->conclusions, gap.differing);
    if (gap.jumps)
        sb_find_discontinuity(trial, &numerics->conclusions, &cpu->world);
    sb_find_non_finite(trial, numerics->births);
}

// Returns whether every version of memory has been through the launch.
static bool replay_versions(sb_numerics *numerics)
{
    sb_trial *trial = &numerics->trial;
    const sb_settings *settings = numerics->settings;
    sb_versions *versions = &numerics->versions;
    numerics->exact_work += trial->work;
    if (numerics->exact_work > WIDE_WORK && !settings->bits)
        sb_exact_narrow(versions->exact);

    sb_advance advance = {trial, versions, .in_parallel = numerics->threads > 1};
    if (settings->command == SB_COMMAND_TRACE) {
        advance.tracer = sb_tracer_new(trial, settings);
        if (advance.tracer && trial->kernel->strict && sb_folding_gap(trial).differing)
            sb_report_unchecked(numerics->report,
                                "Fast math changed the results of %s as it was compiled, and every column of the trace "
                                "keeps that. Build without it to trace the CPU's values.",
                                trial->kernel->name);
    } else {
        advance.sites =
            sb_precision_sites(&numerics->precision, trial->kernel, trial->scene, sb_exact_variant(trial->kernel));
        advance.meanwhile = experiment;
        advance.context = numerics;
    }
    bool finished = sb_advance_versions(&advance);
    if (advance.tracer) {
        sb_tracer_report(advance.tracer, numerics->trace);
        sb_report_set(numerics->report, "trace", json_deep_copy(numerics->trace));
        if (json_array_size(numerics->trace) >= MOST_TRACED)
            sb_report_unchecked(
                numerics->report,
                "The trace stops after %d threads; choose among the later ones with --launch, --block and --thread.",
                MOST_TRACED);
    }
    sb_complete_examples(&numerics->conclusions, finished ? versions->exact : NULL, &versions->working);
    sb_precision_note_launch(&numerics->precision, trial->scene, advance.tally);
    advance.tally.undecided = NULL; // either side of such an edge serves for counting digits
    sb_note_exact_limits(versions->exact, advance.tally, numerics->report, trial->scene);
    return finished;
}

// A trace follows the block that was asked for, even beyond the sample.
static sb_blocks blocks_to_replay(const sb_numerics *numerics, uint64_t count)
{
    const int64_t *wanted = numerics->settings->trace_block;
    sb_dimensions grid = numerics->trial.scene->launch->grid;
    if (numerics->settings->command != SB_COMMAND_TRACE || wanted[0] < 0)
        return (sb_blocks){0, count};
    uint64_t block = (uint64_t)wanted[0] + grid.x * ((uint64_t)(wanted[1] > 0 ? wanted[1] : 0) +
                                                     grid.y * (uint64_t)(wanted[2] > 0 ? wanted[2] : 0));
    return block < count || block >= sb_volume(grid) ? (sb_blocks){0, count} : (sb_blocks){block, 1};
}

// The kernel's own differences, and those in the memory that its arguments point to.
static sb_suspects suspects_of_launch(sb_numerics *numerics)
{
    const sb_trial *trial = &numerics->trial;
    sb_suspects suspects = sb_suspects_in(&numerics->conclusions, trial->kernel->name);
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(trial->scene->launch, &next));)
        suspects |= written_in(numerics, allocation)->suspects;
    return suspects;
}

// What a kernel prints reaches the host at once.
static void judge_printed(sb_numerics *numerics, sb_span span, sb_suspects suspects)
{
    sb_host_result result = result_of(numerics, span, numerics->trial.gpu, (sb_place){0});
    result.suspects = suspects;
    judge(numerics, &result);
}

static void settle_outputs(sb_numerics *numerics, bool is_whole)
{
    sb_trial *trial = &numerics->trial;
    sb_suspects suspects = suspects_of_launch(numerics);
    SB_EACH (output, trial->outputs) {
        if (output->allocation == trial->printed) {
            judge_printed(numerics, *output, suspects);
            continue;
        }
        if (output > trial->outputs.items && output[-1].allocation == output->allocation)
            continue; // another of the arrays packed into it
        written *record = written_in(numerics, output->allocation);
        record->span = trial->kernel->image->is_library ? record->span : *output;
        record->suspects |= suspects;
        record->is_replayed = record->span.type != SB_TYPE_NONE;
        if (is_whole)
            sb_versions_settle(&numerics->versions, output->allocation);
        else
            give_up(numerics, output->allocation, trial->gpu);
    }
    numerics->is_settled = true;
    sb_world_clear(&numerics->versions.before);
}

void sb_numerics_explain(sb_numerics *numerics, uint64_t blocks, uint64_t work, bool has_fault)
{
    sb_trial *trial = &numerics->trial;
    if (!numerics->is_chosen)
        return;
    if (has_fault && numerics->settings->command == SB_COMMAND_WHY) {
        if (sb_computes_reals(trial->kernel->program))
            sb_report_unchecked(numerics->report, "The rounding in %s was not examined, since its fault comes first.",
                                trial->kernel->name);
        return;
    }
    sb_note_uncompared(numerics->report, trial->kernel, trial->scene);
    trial->blocks = blocks_to_replay(numerics, blocks);
    trial->work = work;
    if (numerics->settings->command == SB_COMMAND_WHY)
        sb_trial_note_printing(trial, &numerics->versions.before);
    bool is_whole = blocks == sb_volume(trial->scene->launch->grid);
    trial->gpu = is_whole ? NULL : sb_replay_blocks(trial, trial->kernel->program, trial->before, trial->blocks, NULL);
    if ((!is_whole && !trial->gpu) || !replay_versions(numerics))
        return;
    settle_outputs(numerics, is_whole);
}

void sb_numerics_carry(sb_numerics *numerics, uint64_t blocks, uint64_t work)
{
    sb_trial *trial = &numerics->trial;
    if (!numerics->is_chosen)
        return;
    bool is_carried = blocks == sb_volume(trial->scene->launch->grid) && !numerics->plans_differ;
    // Exact values end here, so this is the last chance to count the digits that its inputs have lost.
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(trial->scene->launch, &next));) {
        bool is_output = sb_world_copy(trial->before, allocation);
        sb_host_result result =
            result_of(numerics, written_in(numerics, allocation)->span, trial->before, (sb_place){0});
        if (!is_carried && !is_output)
            judge_early(numerics, allocation, NULL);
        else if (!is_output && result.span.type && numerics->settings->command == SB_COMMAND_WHY)
            sb_judge_precision(&numerics->precision, &numerics->conclusions, &result);
    }
    trial->blocks = (sb_blocks){0, blocks};
    trial->work = work;
    if (is_carried && sb_carry_versions(trial, &numerics->versions))
        settle_outputs(numerics, true);
}

static void close_launch(void *context)
{
    sb_numerics *numerics = context;
    sb_world_clear(&numerics->versions.before);
    if (numerics->trial.printed)
        sb_versions_reset(&numerics->versions, numerics->trial.printed);
    SB_EACH (output, numerics->trial.outputs) {
        if (output->allocation == numerics->trial.printed)
            continue;
        if (!numerics->is_settled) {
            written_in(numerics, output->allocation)->is_replayed = false;
            give_up(numerics, output->allocation, NULL);
        }
        if (output->allocation->bytes && sb_host_can_write(output->allocation))
            show_host(numerics, output->allocation, 0, output->size, (sb_place){0});
    }
}

void sb_numerics_end(sb_numerics *numerics)
{
    sb_error error;
    if (sb_protect(close_launch, numerics, &error))
        sb_report_error(numerics->report, "%s", error.message);
    sb_trial_end(&numerics->trial);
}

void sb_numerics_review(sb_numerics *numerics)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(numerics->versions.memory, i)); i++)
        if (allocation->bytes && allocation->kind != SB_MEMORY_REGISTERED)
            show_if_nothing_was_seen(numerics, allocation);
}

void sb_numerics_finish(sb_numerics *numerics)
{
    sb_numerics_review(numerics);
    sb_expectation_finish(&numerics->expectation);
}
