#include "engine/deferred.h"

#include "base/inline.h"
#include "engine/addition.h"

#include <stdlib.h>

// A batch whose stripe is busy goes on filling, and waits only when it is full.
enum { DUE = 1024, GRACE = 64, ROOM = DUE + 5 * GRACE, LEAST_STRIPE_BITS = 8, LOCKS = 4 * SB_STRIPES, AHEAD = 24 };

struct sb_stripe_lock {
    alignas(64) pthread_mutex_t mutex;
};

static bool is_atomic(const sb_step *step)
{
    return step->form.op == SB_OP_ATOM || step->form.op == SB_OP_RED;
}

bool sb_may_defer(const sb_step *steps, size_t count)
{
    bool adds = false;
    for (const sb_step *step = steps; step < steps + count; step++) {
        if (step->form.op == SB_OP_MEMBAR || (step->accesses && step->form.order > SB_MOD_RELAXED))
            return false;
        if (!is_atomic(step) || step->space == SB_MOD_SHARED)
            continue;
        if (step->form.operation != SB_MOD_ADD || step->result.width || !sb_is_quick_addition(step->form.type))
            return false;
        adds = true;
    }
    return adds;
}

void sb_start_deferring(sb_grid *grid)
{
    grid->stripe_locks = aligned_alloc(alignof(struct sb_stripe_lock), LOCKS * sizeof *grid->stripe_locks);
    for (unsigned i = 0; grid->stripe_locks && i < LOCKS; i++)
        pthread_mutex_init(&grid->stripe_locks[i].mutex, NULL);
}

static unsigned stripe_bits_of(const sb_memory_window *window)
{
    unsigned bits = LEAST_STRIPE_BITS;
    while ((uint64_t)SB_STRIPES << bits < window->size)
        bits++;
    return bits;
}

static pthread_mutex_t *lock_of(const sb_worker *worker, const sb_memory_window *window, uint64_t stripe)
{
    return &worker->grid->stripe_locks[(window->allocation->index * SB_STRIPES + stripe) % LOCKS].mutex;
}

// AHEAD more additions must be readable past the end.
SB_ALWAYS_INLINE void add_typed(uint8_t *bytes, const sb_addition *first, const sb_addition *end, const sb_step *step,
                                sb_type type)
{
    size_t size = sb_type_bits(type) / 8;
#pragma GCC unroll 4
    for (const sb_addition *addition = first; addition < end; addition++) {
        __builtin_prefetch((void *)((uintptr_t)bytes + addition[AHEAD].place), 1);
        uint64_t old = 0, sum;
        memcpy(&old, bytes + addition->place, size);
        if (__builtin_expect(!sb_quick_sum(old, addition->term, type, &sum), 0)) {
            sb_form form = step->form;
            form.space = SB_MOD_GLOBAL;
            sum = step->evaluate(&form, (uint64_t[SB_MOST_SOURCES]){old, addition->term & sb_low_bits(8 * size)});
        }
        memcpy(bytes + addition->place, &sum, size);
    }
}

__attribute__((target("prfchw"))) static void add_all(uint8_t *bytes, const sb_addition *first, const sb_addition *end,
                                                      const sb_step *step)
{
    switch (step->form.type) {
    case SB_TYPE_F64: add_typed(bytes, first, end, step, SB_TYPE_F64); break;
    case SB_TYPE_F32: add_typed(bytes, first, end, step, SB_TYPE_F32); break;
    case SB_TYPE_U64: add_typed(bytes, first, end, step, SB_TYPE_U64); break;
    default: add_typed(bytes, first, end, step, SB_TYPE_U32);
    }
}

void sb_add_now(sb_worker *worker, const sb_memory_window *window, const sb_step *step, uint64_t offset, uint64_t term)
{
    pthread_mutex_t *lock = lock_of(worker, window, offset >> stripe_bits_of(window));
    sb_addition additions[1 + AHEAD] = {{term}};
    pthread_mutex_lock(lock);
    add_all(window->bytes + offset, additions, additions + 1, step);
    pthread_mutex_unlock(lock);
}

void sb_apply_batch(sb_worker *worker, sb_backlog *backlog, unsigned stripe, bool may_put_off)
{
    sb_addition *first = backlog->additions + (size_t)stripe * ROOM;
    sb_batch *batch = &backlog->batches[stripe];
    pthread_mutex_t *lock = lock_of(worker, &backlog->window, stripe);
    if (batch->next == first)
        return;
    if (!may_put_off || batch->next == first + ROOM) {
        pthread_mutex_lock(lock);
    } else if (pthread_mutex_trylock(lock) != 0) {
        batch->due += GRACE;
        return;
    }
    add_all(backlog->window.bytes + ((uint64_t)stripe << backlog->stripe_bits >> 32 << 32), first, batch->next,
            backlog->step);
    pthread_mutex_unlock(lock);
    *batch = (sb_batch){first, first + DUE};
}

static void close_backlog(sb_worker *worker, sb_backlog *backlog)
{
    for (unsigned stripe = 0; !backlog->is_closed && stripe < SB_STRIPES; stripe++)
        sb_apply_batch(worker, backlog, stripe, false);
    backlog->is_closed = true;
}

void sb_close_backlog(sb_worker *worker, const sb_allocation *allocation)
{
    for (unsigned i = 0; i < worker->backlog_count; i++)
        if (!allocation || worker->backlogs[i]->window.allocation == allocation)
            close_backlog(worker, worker->backlogs[i]);
}

// A load or a store with a cached window on this allocation would bypass sb_close_backlog.
static sb_backlog *open_backlog(sb_worker *worker, const sb_memory_window *window, const sb_step *step)
{
    const sb_program *program = worker->launch->program;
    sb_backlog *backlog = SB_NEW(&worker->arena, sb_backlog, 1);
    *backlog = (sb_backlog){*window, step, stripe_bits_of(window)};
    backlog->is_closed = backlog->stripe_bits > 32;
    for (uint32_t i = 0; i < program->step_count; i++)
        backlog->is_closed |= worker->windows[i].allocation == window->allocation && !is_atomic(&program->steps[i]);
    if (backlog->is_closed)
        return backlog;
    backlog->additions =
        SB_NEW(&worker->arena, sb_addition, (((window->size - 1) >> backlog->stripe_bits) + 1) * ROOM + AHEAD);
    for (uint64_t stripe = 0; stripe < SB_STRIPES; stripe++) {
        sb_addition *first = stripe << backlog->stripe_bits < window->size ? backlog->additions + stripe * ROOM : NULL;
        backlog->batches[stripe] = (sb_batch){first, first ? first + DUE : NULL};
    }
    return backlog;
}

sb_backlog *sb_backlog_for(sb_worker *worker, const sb_memory_window *window, const sb_step *step)
{
    unsigned i = 0;
    while (i < worker->backlog_count && worker->backlogs[i]->window.allocation != window->allocation)
        i++;
    if (i == SB_MOST_BACKLOGS)
        return NULL;
    if (i == worker->backlog_count) {
        worker->backlogs[i] = open_backlog(worker, window, step);
        worker->backlog_count++;
    }
    sb_backlog *backlog = worker->backlogs[i];
    if (backlog->step->form.type != step->form.type)
        close_backlog(worker, backlog);
    return backlog->is_closed ? NULL : backlog;
}
