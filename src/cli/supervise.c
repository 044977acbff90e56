#include "cli/supervise.h"

#include "cli/descendants.h"
#include "cli/progress_line.h"

#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In seconds.
static const double tick = 0.1;
static const double quiet = 2;           // no progress is shown before this long, or after a pause this long
static const double grace = 5;           // for a kernel to stop; a program that outlives it has handled the signal
static const double repeat_window = 0.5; // `timeout` signals a process and then its group: that is one request

typedef struct supervisor {
    pid_t child;
    sb_processes *processes;
    const sb_background_run *background; // or NULL
    double started, signalled;           // `signalled` is 0 unless a signal is being dealt with
    bool is_from_terminal;               // which sends its signals to the program too
    double last_busy;
    sb_progress_line line;
    sb_program_ending ending;
} supervisor;

static const int forwarded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP};
static volatile sig_atomic_t early_signal;

static bool is_ignored(int signal)
{
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void note_signal(int signal)
{
    early_signal = signal;
}

void sb_catch_signals(void)
{
    for (size_t i = 0; i < SB_COUNT(forwarded); i++)
        if (forwarded[i] != SIGTSTP && !is_ignored(forwarded[i]))
            sigaction(forwarded[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void update_progress(supervisor *s)
{
    const sb_progress *progress = sb_processes_busy(s->processes);
    bool is_in_front = tcgetpgrp(STDERR_FILENO) == getpgrp();
    if ((progress || s->background) && is_in_front && now() - s->started > quiet) {
        sb_progress_line_show(&s->line, s->background ? s->background->purpose : NULL, progress, now() - s->started);
        s->last_busy = now();
    } else if (now() - s->last_busy > quiet) {
        sb_progress_line_hide(&s->line);
    }
}

// On Ctrl-Z, the terminal must be restored before the shell gets it.
static void suspend(supervisor *s)
{
    sb_progress_line_hide(&s->line);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static void on_signal(supervisor *s, const siginfo_t *signal)
{
    if (s->background) {
        s->ending.interruption = signal->si_signo;
        kill(s->child, SIGKILL);
        return;
    }
    if (s->signalled && now() - s->signalled > repeat_window) {
        kill(s->child, SIGKILL);
        sb_signal_descendants(SIGKILL);
    }
    if (s->signalled)
        return;
    s->signalled = now();
    s->ending.interruption = signal->si_signo;
    s->is_from_terminal = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
    if (!s->is_from_terminal)
        kill(s->child, signal->si_signo);
}

// A wrapper such as a shell may have died of the signal without passing it on.
static void stop_descendants(const supervisor *s)
{
    if (!s->is_from_terminal)
        sb_signal_descendants(s->ending.interruption);
    for (double since = now(); sb_processes_busy(s->processes) && now() - since < grace;)
        usleep((useconds_t)(tick * 1e6));
    if (sb_processes_busy(s->processes))
        sb_signal_descendants(SIGKILL);
}

static pid_t start(const char *const *command, const sigset_t *mask)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    int failure = posix_spawnp(&child, command[0], NULL, &attributes, (char *const *)command, environ);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        sb_raise(SB_INVALID, "cannot run %s: %s. Name a .py file, a .cu file or a command", command[0],
                 strerror(failure));
    return child;
}

// They stay blocked afterwards, so that the report is written whole.
static sigset_t block_signals(sigset_t *before)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < SB_COUNT(forwarded); i++)
        if (!is_ignored(forwarded[i]))
            sigaddset(&awaited, forwarded[i]);
    sigprocmask(SIG_BLOCK, &awaited, before);
    if (early_signal)
        sb_raise(SB_INTERRUPTED, "interrupted before the program had started");
    return awaited;
}

static sb_program_ending await_ending(supervisor s, sigset_t awaited, bool show_progress)
{
    sb_processes *processes = s.processes;
    int status = 0;
    for (bool ended = false; !ended;) {
        siginfo_t signal;
        int number = sigtimedwait(&awaited, &signal, &(struct timespec){0, (long)(tick * 1e9)});
        if (number == SIGTSTP)
            suspend(&s);
        else if (number > 0 && number != SIGCHLD)
            on_signal(&s, &signal);
        sb_processes_refresh(processes);
        if (s.signalled && now() - s.signalled > grace && !sb_processes_busy(processes))
            s.signalled = 0;
        if (s.background && now() - s.started > s.background->time_limit)
            s.ending.is_overdue = kill(s.child, SIGKILL) == 0;
        if (show_progress)
            update_progress(&s);
        ended = waitpid(s.child, &status, WNOHANG) != 0;
    }
    if (s.signalled)
        stop_descendants(&s);
    sb_processes_refresh(processes);
    sb_progress_line_hide(&s.line);
    s.ending.fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    s.ending.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return s.ending;
}

sb_program_ending sb_supervise(const char *const *command, sb_processes *processes, bool show_progress)
{
    sigset_t before, awaited = block_signals(&before);
    return await_ending((supervisor){start(command, &before), processes, NULL, now()}, awaited, show_progress);
}

sb_program_ending sb_supervise_in_background(const sb_background_run *run, sb_processes *processes, bool show_progress)
{
    sigset_t awaited = block_signals(NULL);
    return await_ending((supervisor){run->start(run->context), processes, run, now()}, awaited, show_progress);
}

const char *sb_ending_words(sb_arena *arena, sb_program_ending ending)
{
    if (ending.fatal_signal)
        return sb_arena_format(arena, "was killed by signal %d (%s)", ending.fatal_signal,
                               strsignal(ending.fatal_signal));
    return sb_arena_format(arena, "ended with status %d", ending.status);
}
