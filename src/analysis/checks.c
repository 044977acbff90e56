#include "analysis/checks.h"

#include "analysis/common/flow.h"
#include "analysis/faults/barriers.h"
#include "analysis/faults/bounds/bounds.h"
#include "analysis/faults/launches/shapes.h"
#include "analysis/faults/races/races.h"
#include "analysis/faults/simd.h"
#include "analysis/faults/unwritten/uninitialized.h"
#include "analysis/host/streams.h"

#include <stdlib.h>

enum { OBSERVERS = 6 };

struct sb_faults {
    sb_memory *memory;
    sb_report *report;
    sb_texts texts;
    sb_contents contents;
    sb_streams streams;
    sb_shapes shapes;
    bool has_skipped;
    bool lacks_waits; // a refused call may have been one that orders streams

    // The rest last for one launch.
    sb_watch watch;
    sb_bounds bounds;
    sb_uninitialized uninitialized;
    sb_races races;
    sb_barriers barriers;
    sb_simd simd;
    sb_observer *observers[OBSERVERS];
};

sb_faults *sb_faults_new(sb_memory *memory, sb_report *report)
{
    sb_faults *faults = sb_need(calloc(1, sizeof *faults));
    faults->memory = memory;
    faults->shapes.contents = &faults->contents;
    faults->report = faults->contents.report = faults->shapes.report = report;
    faults->streams = (sb_streams){report, &faults->texts};
    return faults;
}

void sb_faults_delete(sb_faults *faults)
{
    if (!faults)
        return;
    sb_contents_free(&faults->contents);
    sb_streams_free(&faults->streams);
    sb_shapes_free(&faults->shapes);
    sb_arena_free(&faults->watch.arena);
    sb_arena_free(&faults->texts.arena);
    free(faults);
}

void sb_faults_allocated(sb_faults *faults, const sb_allocation *allocation)
{
    sb_content_reset(&faults->contents, allocation);
}

void sb_faults_freeing(sb_faults *faults, const sb_allocation *allocation)
{
    sb_streams_forget(&faults->streams, allocation);
    sb_contents_close(&faults->contents, sb_content_of(&faults->contents, allocation), true);
    sb_shapes_close(&faults->shapes, allocation);
}

sb_streams *sb_faults_streams(sb_faults *faults)
{
    return &faults->streams;
}

void sb_faults_transfer(sb_faults *faults, const sb_transfer *transfer)
{
    if (!transfer->size)
        return;
    sb_shapes_transfer(&faults->shapes, transfer);
    if (!faults->lacks_waits)
        sb_streams_transfer(&faults->streams, transfer);
    sb_contents_transfer(&faults->contents, transfer);
}

sb_observer *const *sb_faults_begin(sb_faults *faults, const sb_launch_info *info, unsigned *count)
{
    sb_watch *watch = &faults->watch;
    sb_arena_free(&watch->arena);
    *watch = (sb_watch){.info = info, .report = faults->report, .texts = &faults->texts};
    watch->excuses = SB_NEW(&watch->arena, uint8_t, info->launch->program->step_count);
    sb_bounds_begin(&faults->bounds, watch);
    sb_uninitialized_begin(&faults->uninitialized, watch, &faults->contents);
    sb_races_begin(&faults->races, watch);
    sb_barriers_begin(&faults->barriers, watch);
    sb_simd_begin(&faults->simd, watch);
    sb_shapes_begin(&faults->shapes, watch);
    // The first two excuse steps to the third.
    faults->observers[0] = &faults->bounds.observer;
    faults->observers[1] = &faults->uninitialized.observer;
    faults->observers[2] = &faults->races.observer;
    faults->observers[3] = &faults->barriers.observer;
    faults->observers[4] = &faults->shapes.observer;
    faults->observers[5] = &faults->simd.observer;
    *count = OBSERVERS;
    return faults->observers;
}

sb_observer *sb_faults_invalid_access_observer(sb_faults *faults)
{
    return &faults->bounds.observer;
}

void sb_faults_writing(sb_faults *faults, const sb_allocation *allocation)
{
    if (faults->watch.info)
        sb_races_writing(&faults->races, allocation);
}

// A barrier that fails explains the races within its block, so only one of the two is reported.
static bool report_barriers_and_races(sb_faults *faults, const sb_outcome *outcome)
{
    const sb_conflict *race = sb_conflicts_worst(&faults->races.conflicts);
    bool wants_barrier = race && sb_conflict_wants_barrier(&faults->races.conflicts, race);
    if (wants_barrier)
        sb_barriers_explain_race(&faults->barriers, sb_mark_block(&faults->races.ordering, race->later),
                                 race->earlier & SB_MARK_THREAD, race->later & SB_MARK_THREAD);
    bool barrier_failed = sb_barriers_report(&faults->barriers, outcome);
    if (!barrier_failed || !wants_barrier)
        sb_conflicts_report(&faults->races.conflicts);
    return barrier_failed;
}

bool sb_faults_end(sb_faults *faults, const sb_launch_info *info, const sb_outcome *outcome)
{
    sb_watch *watch = &faults->watch;
    watch->info = info;
    sb_bounds_report(&faults->bounds);
    bool barrier_failed = report_barriers_and_races(faults, outcome);
    sb_races_end(&faults->races);

    const char *aside = NULL;
    if (faults->barriers.shortfalls.count)
        aside = sb_arena_format(&watch->arena,
                                " Some threads exit before the barrier at %s, and so never store their part.",
                                sb_name_place(sb_place_of_step(info, faults->barriers.shortfalls.items->step)).text);
    sb_uninitialized_excuse(&faults->uninitialized, barrier_failed, aside);
    sb_uninitialized_report(&faults->uninitialized);

    const sb_footprint *footprints = sb_marks_footprints(&faults->races.marks);
    size_t count = faults->races.marks.regions.count;
    if (!faults->lacks_waits)
        sb_streams_launch(&faults->streams, watch, &faults->races.ordering, footprints, count);
    bool is_complete = !faults->has_skipped && !faults->races.marks.overflowed && !faults->races.ordering.exhausted;
    bool is_short = sb_shapes_end(&faults->shapes, outcome, footprints, count, is_complete);
    sb_uninitialized_end(&faults->uninitialized, watch->faulted || is_short || outcome->error.status != SB_SUCCESS);
    sb_arena_free(&watch->arena);
    watch->info = NULL;
    return watch->faulted;
}

void sb_faults_unobserved(sb_faults *faults, const sb_allocation *written)
{
    if (faults->watch.info)
        sb_uninitialized_excuse(&faults->uninitialized, faults->barriers.finding.message, NULL);
    sb_contents_close(&faults->contents, sb_content_of(&faults->contents, written), false);
    sb_shapes_unobserved(&faults->shapes, written);
}

const uint8_t *sb_faults_written(sb_faults *faults, sb_arena *arena, const sb_allocation *allocation)
{
    const sb_content *content = sb_content_of(&faults->contents, allocation);
    uint8_t *bits = content->undefined ? SB_NEW(arena, uint8_t, content->size / 8 + 1) : NULL;
    for (size_t at = 0; bits && content->states && at < content->size; at++)
        bits[at / 8] |= (uint8_t)((content->states[at] != SB_STATE_NEVER_WRITTEN) << at % 8);
    return bits;
}

void sb_faults_finish(sb_faults *faults)
{
    sb_shapes_close(&faults->shapes, NULL);
    SB_EACH (item, faults->contents.by_index) {
        sb_content *content = *item;
        if (content && content->has_result)
            sb_contents_close(&faults->contents, content, true);
    }
}

void sb_faults_stopped(sb_faults *faults)
{
    sb_contents_abandon(&faults->contents);
    sb_shapes_interrupt(&faults->shapes);
}

void sb_faults_skipped(sb_faults *faults, bool may_recur)
{
    sb_faults_stopped(faults);
    faults->has_skipped = true;
    faults->contents.has_unseen_writers |= may_recur;
    faults->lacks_waits |= may_recur;
}

bool sb_faults_has_skipped(const sb_faults *faults)
{
    return faults->has_skipped;
}

bool sb_faults_can_check(sb_faults *faults, const sb_launch_info *info)
{
    if (!faults->has_skipped)
        return true;
    bool is_steered = sb_flow_is_steered(&faults->watch.arena, info->launch->program);
    sb_arena_free(&faults->watch.arena);
    sb_report_unchecked(faults->report,
                        "Launches that follow what samebits could not run may have wrong inputs, so their rounding and "
                        "their grids were not examined.");
    if (is_steered)
        sb_report_unchecked(
            faults->report,
            "%s was not checked after what samebits could not run, since its inputs decide what it does.",
            info->kernel);
    return !is_steered;
}
