#include "experiments/experiments.h"

#include "analysis/common/naming.h"
#include "experiments/advance.h"
#include "experiments/arrival.h"
#include "experiments/behaviours.h"
#include "experiments/discontinuity.h"
#include "experiments/downloads.h"
#include "experiments/exact_run.h"
#include "experiments/folding.h"
#include "experiments/narrowing.h"
#include "experiments/non_finite.h"
#include "experiments/order.h"
#include "experiments/partial_sums.h"
#include "experiments/precision.h"
#include "experiments/trace.h"
#include "experiments/uncompared.h"

#include <stdlib.h>

enum {
    WIDE_WORK = 300000, // after this much work the exact shadow changes to double-double, which is ten times faster
    MOST_TRACED = 40,   // threads, over all launches
};

// What kernels have written in an allocation.
typedef struct written {
    sb_span span;
    uint64_t serial;
    bool is_unread;   // the host has not read it since it was written
    bool is_replayed; // every version of memory has it up to date
    bool is_unsaved;  // the host has read it, and its download is put off until it is freed or the context ends
    sb_suspects suspects;
    sb_partial_sums partial_sums;
} written;

struct sb_experiments {
    const sb_settings *settings;
    sb_report *report;
    unsigned threads;
    sb_versions versions;
    sb_open_findings findings;
    sb_arrivals arrivals;
    sb_digit_losses precision;
    sb_recorder recorder;
    SB_LIST(written) written; // by allocation index
    json_t *nan_origins, *trace;
    uint64_t exact_work;
    bool has_results; // the host has read a result
    sb_snapshot snapshot;
    bool is_chosen, is_committed;
    // A trusted kernel has scanned its data to plan later launches, and some version would give another plan.
    bool plans_differ;
};

sb_experiments *sb_experiments_new(const sb_settings *settings, sb_memory *memory, sb_report *report, unsigned threads)
{
    sb_experiments *experiments = sb_need(calloc(1, sizeof *experiments));
    *experiments = (sb_experiments){
        settings, report, threads, .findings.report = report, .nan_origins = json_array(), .trace = json_array()};
    experiments->recorder = sb_recorder_for(settings, report);
    sb_versions_start(&experiments->versions, memory, settings->bits, settings->expect);
    return experiments;
}

void sb_experiments_delete(sb_experiments *experiments)
{
    if (!experiments)
        return;
    sb_versions_end(&experiments->versions);
    sb_arrivals_free(&experiments->arrivals);
    sb_open_findings_free(&experiments->findings);
    sb_arena_free(&experiments->precision.arena);
    sb_arena_free(&experiments->recorder.arena);
    json_decref(experiments->nan_origins);
    json_decref(experiments->trace);
    free(experiments);
}

static written *written_in(sb_experiments *experiments, const sb_allocation *allocation)
{
    while (experiments->written.count <= allocation->index)
        SB_PUSH(&experiments->findings.arena, experiments->written, (written){0});
    written *record = &experiments->written.items[allocation->index];
    if (record->serial != allocation->serial)
        *record = (written){{allocation, .size = allocation->size}, allocation->serial};
    return record;
}

static sb_host_result result_of(sb_experiments *experiments, sb_span span, const sb_overlay *gpu)
{
    const sb_versions *versions = &experiments->versions;
    return (sb_host_result){sb_versions_retype(versions, span),
                            sb_overlay_read(gpu, span.allocation),
                            sb_overlay_read(&versions->list[0].overlay, span.allocation),
                            sb_overlay_read(&versions->working, span.allocation),
                            versions->exact,
                            .suspects = written_in(experiments, span.allocation)->suspects,
                            .versions = versions};
}

static void assess(sb_experiments *experiments, const sb_host_result *result)
{
    if (experiments->settings->command != SB_COMMAND_WHY)
        return;
    sb_assess_precision(&experiments->precision, &experiments->findings, result);
    sb_update_findings(&experiments->findings, result);
}

// Values are assessed only when the host reads them: until then, lost digits may be in scratch data.
static void on_host_read(sb_experiments *experiments, const sb_allocation *allocation, size_t offset, size_t size,
                         sb_place place)
{
    written *record = written_in(experiments, allocation);
    const sb_versions *versions = &experiments->versions;
    experiments->plans_differ = !record->span.type && (sb_overlay_copy(&versions->list[0].overlay, allocation) ||
                                                       sb_overlay_copy(&versions->working, allocation));
    if (!record->span.type)
        return;
    const sb_array_view *part = sb_part_at(allocation, allocation->address + offset);
    sb_type type = part && part->type ? part->type : record->span.type;
    sb_host_result result = result_of(experiments, (sb_span){allocation, type, offset, size}, NULL);
    result.place = place;
    experiments->has_results = true;
    record->is_unread = false;
    if (size == allocation->size)
        sb_report_partial_sums(&experiments->findings, &record->partial_sums);
    assess(experiments, &result);
    sb_arrivals_assess(&experiments->arrivals, experiments->report, result.span);
    if (experiments->settings->command != SB_COMMAND_WHY)
        return;
    if (sb_can_afford_to_record(&experiments->recorder, size))
        sb_record_result(&experiments->recorder, &result, !experiments->findings.is_partial);
    else
        record->is_unsaved = true;
    sb_record_partial_sums(&experiments->recorder, &record->partial_sums);
}

static void save_if_unsaved(sb_experiments *experiments, const sb_allocation *allocation)
{
    written *record = written_in(experiments, allocation);
    if (!record->is_unsaved)
        return;
    record->is_unsaved = false;
    sb_host_result result = result_of(experiments, (sb_span){allocation, record->span.type, 0, allocation->size}, NULL);
    sb_record_result(&experiments->recorder, &result, !experiments->findings.is_partial);
}

void sb_experiments_transfer(sb_experiments *experiments, const sb_transfer *transfer)
{
    const sb_allocation *to = transfer->to, *from = transfer->from;
    if (from && (!to || sb_host_can_write(to)))
        on_host_read(experiments, from, transfer->from_offset, transfer->size, transfer->place);
    if (!to)
        return;
    sb_versions_transfer(&experiments->versions, transfer);
    sb_arrivals_transfer(&experiments->arrivals, transfer);
    written source = from ? *written_in(experiments, from) : (written){0}, *target = written_in(experiments, to);
    target->partial_sums.count = 0;
    target->suspects = source.suspects | (transfer->size < to->size ? target->suspects : 0);
    if (source.span.type) {
        target->span.type = source.span.type;
        target->is_replayed |= source.is_replayed;
    }
}

// If the program copies nothing back, whatever its kernels left in memory counts as its results.
static void assess_if_nothing_was_read(sb_experiments *experiments, const sb_allocation *allocation)
{
    if (experiments->has_results || !written_in(experiments, allocation)->is_unread)
        return;
    on_host_read(experiments, allocation, 0, allocation->size, (sb_place){0});
    experiments->has_results = false;
}

void sb_experiments_freeing(sb_experiments *experiments, const sb_allocation *allocation)
{
    save_if_unsaved(experiments, allocation);
    sb_versions_reset(&experiments->versions, allocation);
    sb_arrivals_forget(&experiments->arrivals, allocation);
}

// Assesses an allocation whose versions are about to be discarded.
static void assess_early(sb_experiments *experiments, const sb_allocation *allocation, const sb_overlay *gpu)
{
    written *record = written_in(experiments, allocation);
    for (uint32_t i = 0; record->is_replayed && i < (allocation->part_count ?: 1); i++) {
        sb_span span = allocation->part_count ? sb_span_of_part(allocation, i, record->span.type) : record->span;
        sb_host_result result = result_of(experiments, span, gpu);
        result.is_early = true;
        assess(experiments, &result);
    }
    record->is_replayed = false;
}

static void discard_versions(sb_experiments *experiments, const sb_allocation *allocation, const sb_overlay *gpu)
{
    assess_early(experiments, allocation, gpu);
    experiments->findings.is_partial = true;
    sb_experiments_freeing(experiments, allocation);
}

void sb_experiments_overtaken(sb_experiments *experiments, const sb_allocation *allocation)
{
    assess_early(experiments, allocation, NULL);
    experiments->findings.is_partial |= written_in(experiments, allocation)->span.type != SB_TYPE_NONE;
}

void sb_experiments_begin(sb_experiments *experiments, sb_kernel *kernel, const sb_launch_info *info, bool is_chosen)
{
    experiments->snapshot = (sb_snapshot){
        .kernel = kernel, .info = info, .report = experiments->report, .before = &experiments->versions.before};
    experiments->recorder.launch = info->number;
    experiments->is_chosen = is_chosen && json_array_size(experiments->trace) < MOST_TRACED;
    if (is_chosen && info->launch->program->allocates) {
        sb_report_unchecked(experiments->report,
                            "%s calls malloc or free, so it cannot be replayed, and its arithmetic was not examined.",
                            kernel->name);
        experiments->is_chosen = false;
    }
    experiments->is_committed = !experiments->is_chosen;
    experiments->plans_differ &= kernel->image->is_trusted;
    if (experiments->is_chosen)
        sb_versions_copy_host_writes(&experiments->versions);
}

void sb_experiments_writing(sb_experiments *experiments, const sb_allocation *allocation, const sb_step *step)
{
    if (experiments->is_chosen)
        sb_overlay_write(&experiments->versions.before, allocation);
    else
        discard_versions(experiments, allocation, NULL);
    sb_snapshot_add_output(&experiments->snapshot, allocation, step);
    written *record = written_in(experiments, allocation);
    // The integers that a trusted kernel stores are internal, not results.
    if (!experiments->snapshot.kernel->image->is_trusted || sb_is_floating(sb_type_of_output(allocation, step)))
        record->span.type = sb_type_of_output(allocation, step);
    record->is_unread = true;
    record->partial_sums.count = 0;
}

// The experiments, which run while the exact shadow is being computed.
static void experiment(void *context, const sb_overlay *cpu_after)
{
    sb_experiments *experiments = context;
    sb_snapshot *snapshot = &experiments->snapshot;
    sb_version *cpu = &experiments->versions.list[0];
    if (cpu_after && sb_follows_sums(snapshot, sb_kernel_strict_variant(snapshot->kernel, SB_ALL_BEHAVIOURS))) {
        sb_find_order(snapshot, &experiments->findings, cpu->sums, &experiments->recorder);
        SB_EACH (output, snapshot->outputs)
            written_in(experiments, output->allocation)->partial_sums =
                sb_find_partial_sums(snapshot, cpu->sums, *output);
    }
    sb_difference difference = cpu_after ? sb_compare_outputs(snapshot, snapshot->gpu, cpu_after) : (sb_difference){0};
    sb_try_behaviours(snapshot, &experiments->findings, difference.differing);
    if (difference.differing)
        sb_find_discontinuity(snapshot, &experiments->findings, &cpu->overlay, cpu_after);
    sb_find_narrowing(snapshot, &experiments->findings);
    sb_find_non_finite(snapshot, experiments->nan_origins);
}

// Returns whether every version of memory has been through the launch.
static bool replay_versions(sb_experiments *experiments)
{
    sb_snapshot *snapshot = &experiments->snapshot;
    const sb_settings *settings = experiments->settings;
    sb_versions *versions = &experiments->versions;
    experiments->exact_work += snapshot->work;
    if (experiments->exact_work > WIDE_WORK && !settings->bits)
        sb_exact_narrow(versions->exact);

    sb_advance advance = {snapshot, versions, .in_parallel = experiments->threads > 1};
    if (settings->command == SB_COMMAND_TRACE) {
        advance.tracer = sb_tracer_new(snapshot, settings);
        if (advance.tracer && snapshot->kernel->strict && sb_folding_difference(snapshot).differing)
            sb_report_unchecked(experiments->report,
                                "Fast math changed the results of %s as it was compiled, and every column of the trace "
                                "keeps that. Build without it to trace the CPU's values.",
                                snapshot->kernel->name);
    } else {
        advance.sites = sb_precision_sites(&experiments->precision, snapshot->kernel, snapshot->info,
                                           sb_exact_variant(snapshot->kernel));
        if (snapshot->kernel->launches == 1)
            sb_record_types(&experiments->recorder, snapshot->info->launch, sb_exact_variant(snapshot->kernel));
        advance.after_cpu_replay = experiment;
        advance.context = experiments;
    }
    bool finished = sb_advance_versions(&advance);
    if (advance.tracer) {
        sb_tracer_report(advance.tracer, experiments->trace);
        sb_report_set(experiments->report, "trace", json_deep_copy(experiments->trace));
        if (json_array_size(experiments->trace) >= MOST_TRACED)
            sb_report_unchecked(
                experiments->report,
                "The trace stops after %d threads; choose among the later ones with --launch, --block and --thread.",
                MOST_TRACED);
    }
    sb_complete_examples(&experiments->findings, finished ? versions->exact : NULL, &versions->working);
    sb_precision_note_launch(&experiments->precision, snapshot->info, advance.tally);
    advance.tally.undecided = NULL; // an undecided comparison does not affect the count of lost digits
    sb_note_exact_limits(versions->exact, advance.tally, experiments->report, snapshot->info);
    return finished;
}

// A trace follows the block that was asked for, even beyond the sample.
static sb_blocks blocks_to_replay(const sb_experiments *experiments, uint64_t count)
{
    const int64_t *wanted = experiments->settings->trace_block;
    sb_dimensions grid = experiments->snapshot.info->launch->grid;
    if (experiments->settings->command != SB_COMMAND_TRACE || wanted[0] < 0)
        return (sb_blocks){0, count};
    uint64_t block = (uint64_t)wanted[0] + grid.x * ((uint64_t)(wanted[1] > 0 ? wanted[1] : 0) +
                                                     grid.y * (uint64_t)(wanted[2] > 0 ? wanted[2] : 0));
    return block < count || block >= sb_volume(grid) ? (sb_blocks){0, count} : (sb_blocks){block, 1};
}

// The kernel's own differences, and those in the memory that its arguments point to.
static sb_suspects suspects_of_launch(sb_experiments *experiments)
{
    const sb_snapshot *snapshot = &experiments->snapshot;
    sb_suspects suspects = sb_suspects_in(&experiments->findings, snapshot->kernel->name);
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(snapshot->info->launch, &next));)
        suspects |= written_in(experiments, allocation)->suspects;
    return suspects;
}

// What a kernel prints reaches the host at once.
static void assess_printed(sb_experiments *experiments, sb_span span, sb_suspects suspects)
{
    sb_host_result result = result_of(experiments, span, experiments->snapshot.gpu);
    result.suspects = suspects;
    assess(experiments, &result);
}

static void commit_outputs(sb_experiments *experiments, bool is_whole)
{
    sb_snapshot *snapshot = &experiments->snapshot;
    sb_suspects suspects = suspects_of_launch(experiments);
    SB_EACH (output, snapshot->outputs) {
        if (output->allocation == snapshot->printed) {
            assess_printed(experiments, *output, suspects);
            continue;
        }
        if (output > snapshot->outputs.items && output[-1].allocation == output->allocation)
            continue; // another of the arrays packed into it
        written *record = written_in(experiments, output->allocation);
        record->span = snapshot->kernel->image->is_trusted ? record->span : *output;
        record->suspects |= suspects;
        record->is_replayed = record->span.type != SB_TYPE_NONE;
        if (is_whole)
            sb_versions_commit(&experiments->versions, output->allocation);
        else
            discard_versions(experiments, output->allocation, snapshot->gpu);
    }
    experiments->is_committed = true;
    sb_overlay_clear(&experiments->versions.before);
}

void sb_experiments_explain(sb_experiments *experiments, uint64_t blocks, uint64_t work, bool has_fault)
{
    sb_snapshot *snapshot = &experiments->snapshot;
    if (!experiments->is_chosen)
        return;
    if (has_fault && experiments->settings->command == SB_COMMAND_WHY) {
        if (sb_computes_reals(snapshot->kernel->program))
            sb_report_unchecked(experiments->report,
                                "The rounding in %s was not examined, since its fault comes first.",
                                snapshot->kernel->name);
        return;
    }
    sb_note_uncompared(experiments->report, snapshot->kernel, snapshot->info);
    snapshot->blocks = blocks_to_replay(experiments, blocks);
    snapshot->work = work;
    if (experiments->settings->command == SB_COMMAND_WHY)
        sb_snapshot_add_printing(snapshot, &experiments->versions.before);
    bool is_whole = blocks == sb_volume(snapshot->info->launch->grid);
    snapshot->gpu =
        is_whole ? NULL
                 : sb_replay_blocks(snapshot, snapshot->kernel->program, snapshot->before, snapshot->blocks, NULL);
    if (is_whole && experiments->settings->command == SB_COMMAND_WHY)
        sb_arrivals_replay(&experiments->arrivals, snapshot);
    if ((!is_whole && !snapshot->gpu) || !replay_versions(experiments))
        return;
    commit_outputs(experiments, is_whole);
}

void sb_experiments_carry(sb_experiments *experiments, uint64_t blocks, uint64_t work)
{
    sb_snapshot *snapshot = &experiments->snapshot;
    if (!experiments->is_chosen)
        return;
    bool is_carried = blocks == sb_volume(snapshot->info->launch->grid) && !experiments->plans_differ;
    // Exact values end here, so this is the last chance to count the digits that its inputs have lost.
    const sb_allocation *allocation;
    for (size_t next = 0; (allocation = sb_next_argument(snapshot->info->launch, &next));) {
        bool is_output = sb_overlay_copy(snapshot->before, allocation);
        sb_host_result result = result_of(experiments, written_in(experiments, allocation)->span, snapshot->before);
        if (!is_carried && !is_output)
            assess_early(experiments, allocation, NULL);
        else if (!is_output && result.span.type && experiments->settings->command == SB_COMMAND_WHY)
            sb_assess_precision(&experiments->precision, &experiments->findings, &result);
    }
    SB_EACH (output, snapshot->outputs)
        sb_arrivals_forget(&experiments->arrivals, output->allocation);
    snapshot->blocks = (sb_blocks){0, blocks};
    snapshot->work = work;
    if (is_carried && sb_carry_versions(snapshot, &experiments->versions))
        commit_outputs(experiments, true);
}

static void close_launch(void *context)
{
    sb_experiments *experiments = context;
    sb_overlay_clear(&experiments->versions.before);
    if (experiments->snapshot.printed)
        sb_versions_reset(&experiments->versions, experiments->snapshot.printed);
    SB_EACH (output, experiments->snapshot.outputs) {
        if (output->allocation == experiments->snapshot.printed)
            continue;
        if (!experiments->is_committed) {
            written_in(experiments, output->allocation)->is_replayed = false;
            discard_versions(experiments, output->allocation, NULL);
        }
        if (output->allocation->bytes && sb_host_can_write(output->allocation))
            on_host_read(experiments, output->allocation, 0, output->size, (sb_place){0});
    }
}

void sb_experiments_end(sb_experiments *experiments)
{
    sb_error error;
    if (sb_protect(close_launch, experiments, &error))
        sb_report_error(experiments->report, "%s", error.message);
    sb_snapshot_free(&experiments->snapshot);
}

void sb_experiments_review(sb_experiments *experiments)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(experiments->versions.memory, i)); i++) {
        if (!allocation->bytes || allocation->kind == SB_MEMORY_REGISTERED)
            continue;
        assess_if_nothing_was_read(experiments, allocation);
        save_if_unsaved(experiments, allocation);
    }
}
