#include "base/interrupt.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

enum { SIGNAL_COUNT = 3 };
static const int signals[SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGHUP};

extern int Py_IsInitialized(void) __attribute__((weak, visibility("default")));

static bool is_deferred[SIGNAL_COUNT];
static struct sigaction programs_own[SIGNAL_COUNT];
static _Atomic(sb_progress *) listener;
static atomic_int arrived;

static void defer(int number)
{
    arrived = number;
    listener->interrupt = 1;
}

// Python handles SIGINT by raising KeyboardInterrupt, which abandons the call that was waiting for the kernel.
static bool stops_program(int number, const struct sigaction *action)
{
    return action->sa_handler == SIG_DFL || (number == SIGINT && action->sa_handler != SIG_IGN && Py_IsInitialized);
}

void sb_defer_signals(sb_progress *progress)
{
    listener = progress;
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        is_deferred[i] =
            sigaction(signals[i], NULL, &programs_own[i]) == 0 && stops_program(signals[i], &programs_own[i]);
        if (is_deferred[i])
            sigaction(signals[i], &(struct sigaction){.sa_handler = defer, .sa_flags = SA_RESTART}, NULL);
    }
}

void sb_deliver_signals(void)
{
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction found;
        // Another thread may have set a handler of its own meanwhile.
        if (is_deferred[i] && sigaction(signals[i], &programs_own[i], &found) == 0 && found.sa_handler != defer)
            sigaction(signals[i], &found, NULL);
    }
    listener->interrupt = 0;
    int number = atomic_exchange(&arrived, 0);
    if (number)
        kill(getpid(), number);
}
