// Atomic additions that workers defer and then apply in batches, each under the lock of one stripe of memory. A locked
// instruction for every term would cost a third of the speed, and bounce cache lines between processors.
//
// A card may delay an addition whose result nobody reads, too. Each address still gets a worker's terms one by one and
// in order, and a worker that touches the memory in any other way first makes its additions.
#pragma once

#include "engine/worker.h"

enum { SB_STRIPES = 64 };

typedef struct __attribute__((packed, aligned(4))) sb_addition {
    uint64_t term;
    uint32_t place; // the low bits of its offset, since no stripe crosses a multiple of 4 GiB
} sb_addition;

typedef struct sb_batch {
    sb_addition *next, *due; // when `next` reaches `due`, the batch is applied if its stripe is free
} sb_batch;

// A worker's additions to one allocation.
typedef struct sb_backlog {
    sb_memory_window window;
    const sb_step *step; // one of those that add, which all have its type
    unsigned stripe_bits;
    bool is_closed; // other accesses reach this memory, so additions are made at once
    sb_addition *additions;
    sb_batch batches[SB_STRIPES];
} sb_backlog;

// Whether these steps have additions to defer, and no access that could observe the delay.
bool sb_may_defer(const sb_step *steps, size_t count);

// Sets the grid's stripe locks, unless memory is short. Every addition to global memory must then come through here.
void sb_start_deferring(sb_grid *grid);

// The backlog for this step's additions to a window of global memory, or NULL if they must be made by sb_add_now.
// Raises.
sb_backlog *sb_backlog_for(sb_worker *worker, const sb_memory_window *window, const sb_step *step);

void sb_add_now(sb_worker *worker, const sb_memory_window *window, const sb_step *step, uint64_t offset, uint64_t term);

void sb_apply_batch(sb_worker *worker, sb_backlog *backlog, unsigned stripe, bool may_put_off);

static inline void sb_defer(sb_worker *worker, sb_backlog *backlog, unsigned stripe_bits, uint64_t offset,
                            uint64_t term)
{
    unsigned stripe = (unsigned)(offset >> stripe_bits);
    sb_batch *batch = &backlog->batches[stripe];
    sb_addition *next = batch->next;
    *next++ = (sb_addition){term, (uint32_t)offset};
    batch->next = next;
    if (__builtin_expect(next == batch->due, 0))
        sb_apply_batch(worker, backlog, stripe, true);
}

// Applies the worker's additions to this allocation, or to all if it is NULL, and defers no more of them.
void sb_close_backlog(sb_worker *worker, const sb_allocation *allocation);
