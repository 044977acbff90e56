#include "cli/second_run.h"

#include "cli/collect.h"
#include "report/json.h"
#include "report/printer.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// The second run may take this many times as long as the first, and this many seconds more.
enum { TIME_FACTOR = 20, SPARE_SECONDS = 60 };

static double time_of_day(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void sb_begin_first_run(sb_first_run *first, sb_arena *arena, const char *const *command, sb_home home,
                        bool is_mpi_rank)
{
    *first = (sb_first_run){.command = command, .started = time_of_day(), .is_mpi_rank = is_mpi_rank};
    sb_words_append(arena, &first->environment, (const char *const *)environ);
    if (!is_mpi_rank)
        sb_save_input(&first->input, sb_arena_format(arena, "%s/input", home.folder));
}

void sb_end_first_run(sb_first_run *first)
{
    first->ended = time_of_day();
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

typedef struct launcher {
    const char *const *command;
    int input;
} launcher;

static pid_t start(void *context)
{
    const launcher *l = context;
    pid_t child = fork();
    if (child < 0)
        sb_raise(SB_MEMORY_EXHAUSTED, "cannot start a process: %s", strerror(errno));
    if (child)
        return child;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(l->input, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    closefrom(STDERR_FILENO + 1);
    execvp(l->command[0], (char *const *)l->command);
    _exit(127);
}

// Why the second run did not get as far as the first, or NULL.
static const char *shortfall_of(sb_arena *arena, const sb_second_run *second, const sb_first_run *first,
                                const json_t *report, double time_limit)
{
    const char *error = json_string_value(json_array_get(json_object_get(second->report, "errors"), 0));
    if (second->ending.is_overdue)
        return sb_arena_format(arena, "The second run was stopped after %.0f s. Try a smaller problem.", time_limit);
    if (error && json_object_get(report, "needs_card"))
        return "The second run, which is made on the CPU, ended at a kernel that only a real card can run.";
    if (error)
        return sb_arena_format(arena, "The second run could not go on: %s", error);
    if (!second->ending.status || sb_json_integer(second->report, "launches") >= sb_json_integer(report, "launches"))
        return NULL;
    return sb_arena_format(arena, "In the second run the program %s before its last launch. That run has no network%s.",
                           sb_ending_words(arena, second->ending),
                           first->input.is_terminal ? " and no terminal, so redirect any typed input from a file" : "");
}

sb_second_run sb_run_again(sb_arena *arena, const sb_first_run *first, const sb_options *options, sb_home home,
                           const json_t *report)
{
    const char *reason = reason_to_decline(first);
    if (reason)
        return (sb_second_run){.shortfall = sb_arena_format(arena, "The program was not run again, since %s.", reason)};
    char *folder = sb_arena_format(arena, "%s/run-XXXXXX", home.folder);
    if (!mkdtemp(folder))
        sb_raise(SB_INVALID, "cannot write in %s: %s", home.folder, strerror(errno));
    home.folder = folder;
    sb_options again = *options;
    again.settings = (sb_settings){.command = SB_COMMAND_RUN,
                                   .arithmetic = SB_AS_CPU,
                                   .gpu = options->settings.gpu,
                                   .threads = options->settings.threads,
                                   .folder = folder,
                                   .expect = options->settings.expect,
                                   .logs_operations = true};
    restore_environment(arena, first->environment);
    sb_prepare_environment(arena, &again, home);

    launcher l = {first->command, sb_open_saved_input(&first->input)};
    sb_processes processes = {arena, folder};
    sb_background_run run = {start, &l, SPARE_SECONDS + TIME_FACTOR * (first->ended - first->started),
                             "running the program again to compare its CPU and GPU code"};
    sb_second_run second = {.ending = sb_supervise_in_background(&run, &processes, sb_is_capable_terminal(stderr))};
    close(l.input);
    if (second.ending.interruption) {
        second.shortfall = "The second run was interrupted.";
    } else {
        second.folder = folder;
        second.report = sb_empty_report(arena, &again);
        sb_collect(second.report, arena, &again, &processes, second.ending);
        second.shortfall = shortfall_of(arena, &second, first, report, run.time_limit);
    }
    sb_processes_close(&processes);
    return second;
}
