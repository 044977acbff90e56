#include "threads.h"

#include <pthread.h>
#include <samebits/arrays.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xmmintrin.h>

// Starting a thread costs about as much as adding a quarter of its least share.
enum { MOST_THREADS = 256, LEAST_SHARE = 1 << 19, TURNS_EACH = 8, DEFAULT_MODES = 0x1f80 };

static atomic_int chosen_threads;

void sb_set_threads(int count)
{
    chosen_threads = count;
}

int sb_threads_for(sb_int64 elements)
{
    sb_int64 useful = elements / LEAST_SHARE, allowed = chosen_threads;
    if (useful < 2)
        return 1;
    const char *setting = getenv("SAMEBITS_THREADS");
    if (allowed <= 0 && setting)
        allowed = strtol(setting, NULL, 10);
    cpu_set_t processors;
    if (allowed <= 0)
        allowed = sched_getaffinity(0, sizeof processors, &processors) ? MOST_THREADS : CPU_COUNT(&processors);
    allowed = allowed < MOST_THREADS ? allowed : MOST_THREADS;
    return (int)(useful < allowed ? useful : allowed);
}

typedef struct sharing {
    sb_task *task;
    void *context;
    sb_int64 count, turn;
    atomic_llong next;
    atomic_int threads;
} sharing;

static void *take_turns(void *context)
{
    sharing *s = context;
    unsigned modes = _mm_getcsr();
    _mm_setcsr(DEFAULT_MODES);
    int thread = s->threads++;
    for (sb_int64 first; (first = atomic_fetch_add(&s->next, s->turn)) < s->count;)
        s->task(s->context, thread, first, s->count - first < s->turn ? s->count : first + s->turn);
    _mm_setcsr(modes);
    return NULL;
}

void sb_share(int threads, sb_int64 count, sb_task *task, void *context)
{
    sharing s = {task, context, count, threads == 1 ? count : count / (threads * TURNS_EACH) + 1};
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    if (threads > 1) {
        // The program's signals belong to its own threads.
        sigset_t all, before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        while (started + 1 < threads && pthread_create(&helpers[started], NULL, take_turns, &s) == 0)
            started++;
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    take_turns(&s);
    while (started)
        pthread_join(helpers[--started], NULL);
}
