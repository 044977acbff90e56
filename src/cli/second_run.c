#include "cli/second_run.h"

#include "cli/collect.h"
#include "report/json.h"
#include "report/printer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// The second run may take this many times as long as the first, and this many seconds more.
enum { TIME_FACTOR = 20, SPARE_SECONDS = 60 };

static double time_by(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Files are dated by a clock that lags. Those made before this call are no later than its result, and others are later.
static double mark_time(void)
{
    enum { MICROSECONDS = 500 };
    double now = time_by(CLOCK_REALTIME);
    while (time_by(CLOCK_REALTIME_COARSE) <= now && time_by(CLOCK_REALTIME) >= now)
        usleep(MICROSECONDS);
    return now;
}

void sb_begin_first_run(sb_first_run *first, sb_arena *arena, const char *const *command, sb_home home,
                        bool is_mpi_rank)
{
    *first = (sb_first_run){.command = command, .is_mpi_rank = is_mpi_rank};
    sb_words_append(arena, &first->environment, (const char *const *)environ);
    if (!is_mpi_rank)
        sb_save_input(&first->input, sb_arena_format(arena, "%s/input", home.folder));
    first->period.start = mark_time();
}

void sb_end_first_run(sb_first_run *first)
{
    first->period.end = time_by(CLOCK_REALTIME);
    sb_stop_saving_input(&first->input);
}

static void restore_environment(sb_arena *arena, sb_words variables)
{
    clearenv();
    SB_EACH (variable, variables)
        putenv(sb_arena_format(arena, "%s", *variable));
}

static const char *reason_to_decline(const sb_first_run *first)
{
    if (first->is_mpi_rank)
        return "one rank of an MPI job cannot run again by itself. Run the program as a single process";
    if (!first->command)
        return "a saved launch holds no CPU code";
    if (first->input.is_lost)
        return "its standard input could not be kept. Redirect it from a file";
    return NULL;
}

typedef struct attempt {
    sb_arena *arena;
    const sb_first_run *first;
    const json_t *first_report;
    sb_options options;
    sb_home home;
    sb_isolation isolation;
    sb_processes processes;
    sb_second_run result;
} attempt;

static double time_limit(const sb_first_run *first)
{
    return SPARE_SECONDS + TIME_FACTOR * (first->period.end - first->period.start);
}

static pid_t start(void *isolation)
{
    return sb_start_isolated(isolation);
}

static void run(void *context)
{
    attempt *a = context;
    sb_home home = a->home;
    char *folder = sb_arena_format(a->arena, "%s/run-XXXXXX", home.folder);
    if (!mkdtemp(folder))
        sb_raise(SB_INVALID, "%s cannot be written in: %s", home.folder, strerror(errno));
    home.folder = a->options.settings.folder = a->isolation.folder = folder;
    restore_environment(a->arena, a->first->environment);
    sb_prepare_environment(a->arena, &a->options, home);
    sb_append(a->arena, "LSAN_OPTIONS", "detect_leaks=0"); // which cannot be done under a tracer
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);     // or MPI_Init would need the network

    a->processes = (sb_processes){a->arena, folder};
    a->isolation.input = sb_open_saved_input(&a->first->input);
    sb_background_run background = {start, &a->isolation, time_limit(a->first),
                                    "running the program again to compare its CPU and GPU code"};
    a->result.ending = sb_supervise_in_background(&background, &a->processes, sb_is_capable_terminal(stderr));
    if (a->result.ending.interruption)
        return;
    a->result.folder = folder;
    a->result.report = sb_empty_report(a->arena, &a->options);
    sb_collect(a->result.report, a->arena, &a->options, &a->processes, a->result.ending);
}

static const char *first_error(const attempt *a)
{
    return json_string_value(json_array_get(json_object_get(a->result.report, "errors"), 0));
}

static bool has_ended_early(const attempt *a)
{
    return a->result.report && !a->result.ending.is_overdue && !first_error(a) &&
           sb_json_integer(a->result.report, "launches") < sb_json_integer(a->first_report, "launches");
}

static const char *shortfall_of(const attempt *a)
{
    sb_program_ending ending = a->result.ending;
    if (ending.interruption)
        return "The second run was interrupted.";
    if (ending.is_overdue)
        return sb_arena_format(a->arena, "The second run was stopped after %.0f s. Try a smaller problem.",
                               time_limit(a->first));
    if (first_error(a) && json_object_get(a->first_report, "needs_card"))
        return "The second run, which is made on the CPU, ended at a kernel that only a real card can run.";
    if (first_error(a))
        return sb_arena_format(a->arena, "The second run could not go on: %s", first_error(a));
    if (!has_ended_early(a) || (!ending.status && sb_json_integer(a->result.report, "launches")))
        return NULL;
    return sb_arena_format(a->arena,
                           "In the second run the program %s before its last launch. That run has no network%s, and "
                           "finds the files that the first has changed or removed as it left them.",
                           sb_ending_words(a->arena, ending), a->first->input.is_terminal ? " or typed input" : "");
}

static sb_second_run declined(sb_arena *arena, const char *reason)
{
    return (sb_second_run){.shortfall = sb_arena_format(arena, "The program was not run again, since %s.", reason)};
}

static void try_run(attempt *a)
{
    sb_error error;
    a->isolation.input = -1;
    a->result = (sb_second_run){0};
    if (sb_protect(run, a, &error)) {
        json_decref(a->result.report);
        a->result = declined(a->arena, error.message);
    } else {
        a->result.shortfall = shortfall_of(a);
    }
    sb_processes_close(&a->processes);
    if (a->isolation.input >= 0)
        close(a->isolation.input);
}

sb_second_run sb_run_again(sb_arena *arena, const sb_first_run *first, const sb_options *options, sb_home home,
                           const json_t *report)
{
    if (reason_to_decline(first))
        return declined(arena, reason_to_decline(first));
    attempt a = {arena, first, report, *options, home, {first->command, .hidden = first->period}};
    a.options.settings = (sb_settings){.command = SB_COMMAND_RUN,
                                       .arithmetic = SB_AS_CPU,
                                       .gpu = options->settings.gpu,
                                       .threads = options->settings.threads,
                                       .expect = options->settings.expect,
                                       .logs_operations = true};
    // The files that the first run created are hidden, lest the program refuse to overwrite them or skip its work. But
    // one of them may have taken the place of a file that the program needs.
    try_run(&a);
    if (has_ended_early(&a) && a.result.shortfall) {
        json_decref(a.result.report);
        a.isolation.hidden = (sb_period){0};
        try_run(&a);
    }
    return a.result;
}
