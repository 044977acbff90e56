#include "base/interrupt.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <unistd.h>

enum { SIGNAL_COUNT = 2 };
static const int signals[SIGNAL_COUNT] = {SIGINT, SIGTERM};

static bool is_deferred[SIGNAL_COUNT];
static _Atomic(sb_pulse *) listener;
static atomic_int arrived;

static void defer(int number)
{
    arrived = number;
    listener->interrupt = 1;
}

void sb_defer_signals(sb_pulse *pulse)
{
    listener = pulse;
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction found;
        is_deferred[i] = sigaction(signals[i], NULL, &found) == 0 && found.sa_handler == SIG_DFL;
        if (is_deferred[i])
            sigaction(signals[i], &(struct sigaction){.sa_handler = defer, .sa_flags = SA_RESTART}, NULL);
    }
}

void sb_deliver_signals(void)
{
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        struct sigaction found;
        // Another thread may have set a handler of its own meanwhile.
        if (is_deferred[i] && sigaction(signals[i], &(struct sigaction){.sa_handler = SIG_DFL}, &found) == 0 &&
            found.sa_handler != defer)
            sigaction(signals[i], &found, NULL);
    }
    int number = atomic_exchange(&arrived, 0);
    if (number)
        kill(getpid(), number);
}
