// The samebits command.
#include "base/save.h"
#include "base/tools.h"
#include "cli/card.h"
#include "cli/collect.h"
#include "cli/conclude.h"
#include "cli/descendants.h"
#include "cli/diff.h"
#include "cli/doctor.h"
#include "cli/gap.h"
#include "cli/help.h"
#include "cli/program.h"
#include "cli/ranks.h"
#include "cli/saved.h"
#include "cli/second_run.h"
#include "frontend/build/divert.h"
#include "frontend/build/environment.h"
#include "frontend/build/wrap.h"
#include "report/cause.h"
#include "report/html.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"
#include "report/verdict.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_FAULT = 1, STATUS_TROUBLE = 2, STATUS_PROGRAM_FAILED = 3 };

typedef struct job {
    sb_arena arena;
    const char *const *words;
    sb_home home;
    sb_options options;
    sb_source source;
    sb_processes processes;
    sb_program_ending ending;
    sb_mpi_rank rank;
    sb_first_run first_run;
    json_t *report; // NULL once it has been left to another rank
    int status;
} job;

static const char *no_room(job *work)
{
    return sb_arena_format(&work->arena,
                           "the disk that holds the temporary folder %s is full. Make room there, or set TMPDIR to a "
                           "folder on another disk.",
                           sb_folder_of(&work->arena, work->home.folder));
}

// Compilers and programs report a full disk in many ways, and free some room by deleting their files as they fail.
static void blame_full_disk(job *work)
{
    json_t *errors = json_object_get(work->report, "errors");
    bool has_failed =
        work->ending.status || (work->options.settings.command != SB_COMMAND_RUN && !work->processes.list.count);
    uint64_t wanted = json_array_size(errors) ? SB_ROOM_TO_COMPILE : has_failed ? SB_LEAST_ROOM : 0;
    if (work->home.folder && sb_room_in(work->home.folder) < wanted &&
        strcmp(json_string_value(json_array_get(errors, 0)) ?: "", no_room(work)) != 0)
        json_array_insert_new(errors, 0, sb_json_text(no_room(work)));
}

static void set_up(job *work)
{
    sb_catch_signals();
    sb_arena *arena = &work->arena;
    work->home.command = sb_real_path(arena, "/proc/self/exe");
    work->home.libraries =
        sb_real_path(arena, sb_arena_format(arena, "%s/../lib/samebits", sb_folder_of(arena, work->home.command)));
    work->options.settings.folder = work->source.folder = work->home.folder = sb_private_folder(arena);
    sb_watch_descendants(work->home.folder);
    if (sb_room_in(work->home.folder) < SB_LEAST_ROOM)
        sb_raise(SB_INVALID, "%s", no_room(work));
}

static int build(job *work)
{
    set_up(work);
    sb_home home = work->home;
    sb_wrap_builds(&work->arena, home.command, home.libraries, home.folder,
                   sb_find_nvcc(&work->arena, home.command, home.folder));
    return sb_execute(work->options.program, NULL);
}

static void run_program(void *context)
{
    job *work = context;
    work->rank = sb_ranks_join(&work->arena);
    set_up(work);
    if (work->rank.folder && work->rank.number && work->options.settings.capture)
        work->options.settings.capture =
            sb_arena_format(&work->arena, "%s.rank%d", work->options.settings.capture, work->rank.number);
    bool is_saved = sb_is_saved_launch(&work->arena, work->options.program[0]);
    const char *compile_error = NULL, *driver = sb_choose_device(&work->arena, &work->options, work->home, is_saved);
    sb_words command = is_saved ? sb_open_saved_launch(&work->options, &work->source, work->home)
                                : sb_resolve_program(&work->arena, &work->options, work->home, &compile_error);
    json_object_set_new(work->report, "gpu", json_sprintf("sm_%d", work->options.settings.gpu));
    json_object_set_new(work->report, "on", json_string(driver ? "gpu" : "cpu"));
    if (compile_error) {
        sb_remark(work->report, "errors", compile_error);
        return;
    }
    if (work->options.settings.command == SB_COMMAND_WHY && !is_saved)
        sb_begin_first_run(&work->first_run, &work->arena, command.items, work->home, work->rank.folder);
    if (driver)
        sb_prepare_card(&work->arena, &work->options, work->home, driver);
    else if (is_saved)
        sb_settings_export(&work->options.settings);
    else
        sb_prepare_environment(&work->arena, &work->options, work->home);
    work->processes = (sb_processes){&work->arena, work->home.folder};
    work->ending = sb_supervise(command.items, &work->processes, sb_is_capable_terminal(stderr));
    sb_end_first_run(&work->first_run);
    sb_collect(work->report, &work->arena, &work->options, &work->processes, work->ending);
    if (work->options.settings.command == SB_COMMAND_WHY && !work->ending.interruption &&
        sb_json_integer(work->report, "launches"))
        sb_explain_gap(work->report, &work->arena, &work->options, work->home, &work->first_run);
}

// Each machine of a job writes its own report. Except on rank 0's machine, the files get the suffix .rankN.
static void rename_outputs_by_rank(job *work, json_int_t lowest)
{
    sb_remark(work->report, "unchecked", "The ranks on other machines, each of which has its own report.");
    const char **paths[] = {&work->options.json, &work->options.html};
    for (size_t i = 0; lowest && i < SB_COUNT(paths); i++)
        if (*paths[i])
            *paths[i] = sb_arena_format(&work->arena, "%s.rank%lld", *paths[i], lowest);
}

static void conclude(void *context)
{
    job *work = context;
    sb_program_ending ending = work->ending;
    if (work->rank.folder) {
        json_t *ranks = sb_ranks_leave(&work->arena, &work->rank, work->report);
        json_decref(work->report);
        work->report = ranks ? sb_empty_report(&work->arena, &work->options) : NULL;
        // To end a job, mpirun waits a second, sends SIGTERM, waits another and kills. A rank that exits cuts a wait
        // short, so this one outlasts both, which leaves the last rank its second to report.
        if (!ranks && (ending.status || ending.interruption))
            sleep(3);
        if (!ranks)
            return;
        ending = sb_merge_ranks(work->report, &work->arena, ranks);
        if (!work->rank.is_whole)
            rename_outputs_by_rank(work, sb_json_integer(json_array_get(ranks, 0), "rank"));
        json_decref(ranks);
    }
    sb_conclude_report(work->report, &work->source, &work->options, ending);
}

static void write_page(FILE *out, void *context)
{
    job *work = context;
    const sb_options *options = &work->options;
    sb_write_page(out, &work->source, work->report,
                  sb_arena_format(&work->arena, "%s%s%s", options->flags ? "--flags=... " : "",
                                  sb_quote(&work->arena, options->program[0]), options->program[1] ? " ..." : ""));
}

static void publish(job *work)
{
    const sb_options *options = &work->options;
    signal(SIGPIPE, SIG_IGN); // a closed pipe must not stop the files from being written
    sb_print_report(sb_terminal_of(stderr), &work->source, work->report, options->settings.command);
    if (options->json)
        sb_save_json(options->json, work->report);
    if (options->html)
        sb_save_output(&sb_page_output, options->html, write_page, work);
}

static int exit_status(const job *work)
{
    sb_command command = work->options.settings.command;
    bool has_failed = json_object_get(work->report, "failure");
    // A program that goes on after its kernel was stopped has no right result, whatever its status.
    if (command == SB_COMMAND_RUN && work->ending.interruption && has_failed)
        return work->ending.status ?: 128 + work->ending.interruption;
    if (json_array_size(json_object_get(work->report, "errors")))
        return STATUS_TROUBLE;
    if (command != SB_COMMAND_WHY)
        return work->ending.status;
    const json_t *findings = json_object_get(work->report, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        sb_cause cause = sb_cause_of(finding);
        if (work->options.fail_on & 1U << cause && sb_is_fault(finding) == sb_cause_is_fault(cause))
            return STATUS_FAULT;
    }
    if (has_failed)
        return STATUS_PROGRAM_FAILED;
    return work->options.fail_on & 1U << SB_CAUSE_LOGIC && sb_leaves_gap_unexplained(work->report) ? STATUS_TROUBLE : 0;
}

// why, run and trace. From the options on, whatever goes wrong is part of the report.
static int explain(job *work)
{
    work->report = sb_empty_report(&work->arena, &work->options);
    sb_error error;
    if (sb_protect(run_program, work, &error))
        sb_remark(work->report, "errors", error.message);
    blame_full_disk(work);
    if (sb_protect(conclude, work, &error))
        sb_remark(work->report, "errors", error.message);
    // Any status but 0 would have the launcher end the ranks that are still at work.
    if (!work->report)
        return work->options.settings.command == SB_COMMAND_WHY ? 0 : work->ending.status;
    sb_give_verdict(work->report, &work->options);
    publish(work);
    return exit_status(work);
}

static int doctor(job *work)
{
    set_up(work);
    return sb_examine_machine(&work->arena, work->home) ? 0 : STATUS_FAULT;
}

static int carry_out(job *work)
{
    work->options = sb_parse_options(&work->arena, work->words);
    if (work->options.wants_help) {
        sb_write_help(stdout, &work->arena, work->words[0]);
        return 0;
    }
    switch (work->options.settings.command) {
    case SB_COMMAND_DIFF: return sb_diff_command(&work->arena, &work->options);
    case SB_COMMAND_BUILD: return build(work);
    case SB_COMMAND_DOCTOR: return doctor(work);
    default: return explain(work);
    }
}

static void dispatch(void *context)
{
    job *work = context;
    const char *tool = getenv(SB_DIVERT_TOOL), *word = work->words[0];
    if (tool) {
        work->status = sb_wrap_tool(&work->arena, tool, work->words);
    } else if (!word) {
        sb_write_help(stderr, &work->arena, NULL);
        work->status = STATUS_TROUBLE;
    } else if (sb_asks_for_help(word) || strcmp(word, "help") == 0) {
        sb_write_help(stdout, &work->arena, sb_asks_for_help(work->words[1]) ? NULL : work->words[1]);
    } else if (strcmp(word, "--version") == 0) {
        puts("samebits " SB_VERSION);
    } else if (strcmp(word, "--manual") == 0) {
        sb_write_manual(stdout, &work->arena);
    } else {
        work->status = carry_out(work);
    }
}

static void *allocate_or_raise(size_t size)
{
    return sb_need(malloc(size));
}

int main(int count, char **arguments)
{
    job work = {.words = (const char *const *)arguments + (count > 0), .source.arena = &work.arena};
    setvbuf(stderr, NULL, _IOLBF, 0);
    signal(SIGCHLD, SIG_DFL); // if it was inherited as ignored, waitpid would give no status
    json_set_alloc_funcs(allocate_or_raise, free);
    sb_error error;
    if (sb_protect(dispatch, &work, &error)) {
        sb_print_error(sb_terminal_of(stderr), error.message);
        work.status = STATUS_TROUBLE;
    }
    sb_stop_saving_input(&work.first_run.input);
    sb_processes_close(&work.processes);
    if (work.home.folder)
        sb_remove_folder(work.home.folder);
    sb_release_descendants();
    json_decref(work.report);
    sb_arena_free(&work.arena);
    return work.status;
}
