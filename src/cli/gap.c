#include "cli/gap.h"

#include "cli/collect.h"
#include "comparison/results.h"
#include "comparison/second_verdict.h"
#include "comparison/shared_narrowing.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct job {
    sb_inquiry inquiry;
    const sb_options *options;
    sb_home home;
    const sb_first_run *first;
    const char *path; // of --expect
} job;

// What goes wrong with one file, or with the second run, leaves the other verdicts standing.
static void attempt(job *work, void (*step)(void *context))
{
    sb_error error;
    if (sb_protect(step, work, &error))
        sb_remark(work->inquiry.report, "errors", error.message);
}

static void judge_file(void *context)
{
    job *work = context;
    struct stat facts;
    bool is_new = work->first->command && stat(work->path, &facts) == 0 && S_ISREG(facts.st_mode) &&
                  (double)facts.st_mtim.tv_sec + 1e-9 * (double)facts.st_mtim.tv_nsec > work->first->period.start;
    sb_judge_expected(&work->inquiry, work->path, is_new);
}

static void run_again(void *context)
{
    job *work = context;
    sb_inquiry *inquiry = &work->inquiry;
    sb_second_run second = sb_run_again(inquiry->arena, work->first, work->options, work->home, inquiry->report);
    json_decref(second.report);
    json_object_set_new(inquiry->report, "second_run", json_boolean(second.folder));
    if (second.ending.interruption)
        sb_remark(inquiry->report, "errors", "interrupted; this is the report so far.");
    sb_judge_second_run(inquiry, second.folder, second.shortfall);
}

static void explain(void *context)
{
    job *work = context;
    sb_inquiry *inquiry = &work->inquiry;
    sb_downloads_open(inquiry->arena, work->home.folder, &inquiry->downloads);
    sb_judge_pairs(inquiry);
    SB_EACH (path, work->options->expected) {
        work->path = *path;
        attempt(work, judge_file);
    }
    if (sb_needs_second_run(inquiry))
        attempt(work, run_again);
    sb_share_findings(inquiry);
    sb_drop_shared_narrowing(inquiry);
    sb_report_comparisons(inquiry);
    if (access(sb_arena_format(inquiry->arena, "%s/" SB_PAIRS_LOST, work->home.folder), F_OK) == 0)
        sb_remark(inquiry->report, "unchecked",
                  "Some of the program's comparisons with CPU results, for which there was no room.");
}

static void release(void *context)
{
    sb_downloads_close(&((job *)context)->inquiry.downloads);
}

void sb_explain_gap(json_t *report, sb_arena *arena, const sb_options *options, sb_home home, const sb_first_run *first)
{
    sb_finally(explain, release, &(job){{arena, &options->settings, report}, options, home, first});
}
