#include "analysis/checks.h"

#include "analysis/common/flow.h"
#include "analysis/faults/bounds/bounds.h"
#include "analysis/faults/transfers/transfers.h"
#include "analysis/faults/unwritten/contents.h"

#include <stdlib.h>

// Each is an sb_check that its own file defines. Every callback goes through them in this order.
#define EACH_CHECK(ROW)                                                                                                \
    ROW(sb_simd_check)          /* the lanes of a simd loop that store to one place */                                 \
    ROW(sb_bounds_check)        /* accesses outside their array */                                                     \
    ROW(sb_stream_check)        /* races between streams */                                                            \
    ROW(sb_shape_check)         /* launches with too few threads */                                                    \
    ROW(sb_uninitialized_check) /* uses of undefined values */                                                         \
    ROW(sb_contents_check)      /* gaps in results; after the checks whose findings would explain one */               \
    ROW(sb_short_upload_check)  /* short uploads; after the checks of what they leave unwritten */                     \
    ROW(sb_transfer_check)      /* copies that are missing, stale or of the wrong array */                             \
    ROW(sb_argument_check)      /* arguments that the kernel takes otherwise; after the trials that it uses */         \
    ROW(sb_barrier_check)       /* barriers and warp operations that some threads miss */                              \
    ROW(sb_race_check)          /* races within a launch; after the checks whose findings would explain one */

#define DECLARE(check) extern const sb_check check;
#define ADDRESS(check) &(check),
EACH_CHECK(DECLARE)
static const sb_check *const checks[] = {EACH_CHECK(ADDRESS)};
enum { CHECKS = sizeof checks / sizeof(const sb_check *) };

struct sb_faults {
    sb_arena arena;
    sb_string_pool strings;
    sb_checker checker;
    void *states[CHECKS];
    sb_observer *observers[CHECKS];
};

sb_faults *sb_faults_new(sb_report *report)
{
    sb_faults *faults = sb_need(calloc(1, sizeof *faults));
    faults->checker = (sb_checker){NULL, report, &faults->strings, checks, faults->states};
    for (size_t i = 0; i < CHECKS; i++)
        faults->states[i] = sb_arena_alloc(&faults->arena, 1, checks[i]->size);
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->open)
            checks[i]->open(faults->states[i], &faults->checker);
    return faults;
}

void sb_faults_delete(sb_faults *faults)
{
    if (!faults)
        return;
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->close)
            checks[i]->close(faults->states[i]);
    sb_arena_free(&faults->checker.arena);
    sb_arena_free(&faults->strings.arena);
    sb_arena_free(&faults->arena);
    free(faults);
}

void sb_faults_notify(void *self, const sb_host_event *event)
{
    sb_faults *faults = self;
    faults->checker.has_skipped |= event->kind == SB_HOST_SKIPPED;
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->notify)
            checks[i]->notify(faults->states[i], event);
}

sb_observer *const *sb_faults_begin(sb_faults *faults, const sb_launch_info *info, unsigned *count)
{
    sb_checker *checker = &faults->checker;
    sb_arena_free(&checker->arena);
    checker->info = info;
    checker->faulted = checker->may_lack_threads = false;
    checker->suppressions = SB_NEW(&checker->arena, uint8_t, info->launch->program->step_count);
    *count = 0;
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->begin)
            faults->observers[(*count)++] = checks[i]->begin(faults->states[i], checker);
    return faults->observers;
}

sb_observer *sb_faults_invalid_access_observer(sb_faults *faults)
{
    sb_bounds *bounds = sb_check_state(&faults->checker, &sb_bounds_check);
    return &bounds->observer;
}

bool sb_faults_end(sb_faults *faults, const sb_outcome *outcome)
{
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->report)
            checks[i]->report(faults->states[i], outcome);
    for (size_t i = 0; i < CHECKS; i++)
        if (checks[i]->conclude)
            checks[i]->conclude(faults->states[i], outcome);
    sb_arena_free(&faults->checker.arena);
    faults->checker.info = NULL;
    return faults->checker.faulted;
}

const uint8_t *sb_faults_written(sb_faults *faults, sb_arena *arena, const sb_allocation *allocation)
{
    const sb_content *content = sb_content_of(sb_check_state(&faults->checker, &sb_contents_check), allocation);
    uint8_t *bits = content->undefined ? SB_NEW(arena, uint8_t, content->size / 8 + 1) : NULL;
    for (size_t at = 0; bits && content->states && at < content->size; at++)
        bits[at / 8] |= (uint8_t)((content->states[at] != SB_STATE_NEVER_WRITTEN) << at % 8);
    return bits;
}

bool sb_faults_has_undelivered(const sb_faults *faults)
{
    return sb_has_undelivered(&faults->checker);
}

bool sb_faults_has_skipped(const sb_faults *faults)
{
    return faults->checker.has_skipped;
}

bool sb_faults_can_check(sb_faults *faults, const sb_launch_info *info)
{
    if (!faults->checker.has_skipped)
        return true;
    bool is_steered = sb_flow_is_steered(&faults->checker.arena, info->launch->program);
    sb_arena_free(&faults->checker.arena);
    sb_report_unchecked(faults->checker.report,
                        "Launches that follow what samebits could not run may have wrong inputs, so their rounding and "
                        "their grids were not examined.");
    if (is_steered)
        sb_report_unchecked(
            faults->checker.report,
            "%s was not checked after what samebits could not run, since its inputs decide what it does.",
            info->kernel);
    return !is_steered;
}
