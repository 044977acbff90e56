#include "cli/supervise.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// In seconds.
static const double tick = 0.1;
static const double quiet_start = 2; // short work shows no progress
static const double grace = 5;       // for a kernel to stop, before the signal is passed on regardless
static const double echo = 0.5;      // `timeout` signals a process and then its group: that is one request

typedef struct supervisor {
    pid_t child;
    sb_pulses *pulses;
    double started, signalled; // `signalled` is 0 unless a signal is being dealt with
    int owed_signal;           // which the program has yet to be sent
    bool progress_shown;
    sb_ending ending;
} supervisor;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// Progress is drawn to the right of the cursor, which then goes back, so that the program's own output is not
// disturbed.
static void draw_progress(supervisor *s, const sb_pulse *pulse)
{
    if (!pulse && !s->progress_shown)
        return;
    char line[400] = "", launch[200];
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    if (pulse) {
        uint64_t total = pulse->blocks_total, done = pulse->blocks_done;
        sb_pulse_describe(pulse, launch, sizeof launch);
        snprintf(line, sizeof line, "samebits: %s: %.*s, %.0f%% (%.0f s)", launch, (int)sizeof pulse->activity,
                 pulse->activity, total ? 100.0 * (double)(done < total ? done : total) / (double)total : 0,
                 now() - s->started);
        for (char *c = line; *c; c++)
            *c = *c < ' ' || *c > '~' ? '?' : *c;
    }
    // Save the cursor, turn wrapping off, write, clear the rest, and undo the first two.
    dprintf(STDERR_FILENO, "\0337\033[?7l%.*s\033[K\033[?7h\0338", window.ws_col ? window.ws_col - 1 : 79, line);
    s->progress_shown = pulse;
}

static void on_signal(supervisor *s, const siginfo_t *signal)
{
    if (s->signalled && now() - s->signalled > echo)
        kill(s->child, SIGKILL);
    if (s->signalled)
        return;
    s->signalled = now();
    s->ending.interruption = signal->si_signo;
    // The terminal sends its signals to the program too.
    s->owed_signal = signal->si_code == SI_KERNEL && signal->si_signo == SIGINT ? 0 : signal->si_signo;
}

static void follow_signal(supervisor *s)
{
    double waited = now() - s->signalled;
    bool busy = sb_pulses_busy(s->pulses);
    if (s->owed_signal && (!busy || waited > grace)) {
        kill(s->child, s->owed_signal);
        s->owed_signal = 0;
    }
    // A program that takes the signal in its stride may launch again.
    if (!busy && waited > grace)
        s->signalled = 0;
    sb_pulses_interrupt(s->pulses, s->signalled != 0);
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

sb_ending sb_supervise(const char *const *command, sb_pulses *pulses, bool show_progress)
{
    static const int requests[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    for (size_t i = 0; i < SB_COUNT(requests); i++) {
        struct sigaction action;
        if (sigaction(requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, requests[i]);
    }
    sigprocmask(SIG_BLOCK, &awaited, &before);
    supervisor s = {start(command, &before), pulses, now()};

    int status = 0;
    for (bool ended = false; !ended;) {
        siginfo_t signal;
        int number = sigtimedwait(&awaited, &signal, &(struct timespec){0, (long)(tick * 1e9)});
        if (number > 0 && number != SIGCHLD)
            on_signal(&s, &signal);
        sb_pulses_refresh(pulses);
        if (s.signalled)
            follow_signal(&s);
        if (show_progress && now() - s.started > quiet_start && tcgetpgrp(STDERR_FILENO) == getpgrp())
            draw_progress(&s, sb_pulses_busy(pulses));
        ended = waitpid(s.child, &status, WNOHANG) != 0;
    }
    // A wrapper such as a shell may have died first, and left a kernel that is still stopping.
    while (s.signalled && sb_pulses_busy(pulses) && now() - s.signalled < grace)
        usleep((useconds_t)(tick * 1e6));
    sb_pulses_refresh(pulses);
    draw_progress(&s, NULL);
    s.ending.fatal_signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    s.ending.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return s.ending;
}
