// Which accesses of a launch happen before which, by the PTX memory model: barriers, warp syncs, and fences or releases
// that another thread acquires. Where it must approximate, it errs towards "ordered".
#pragma once

#include "checks/watch.h"

// One thread's access. From the top: its block, the block's clock, its step, SB_MARK_REPEATED and its thread.
// 0 is no access.
typedef uint64_t sb_mark;

enum {
    SB_MARK_THREAD = 1023,
    SB_MARK_REPEATED = 1024, // a store of the value that another thread had just stored
    SB_MARK_STEP_SHIFT = 11,
};

typedef struct sb_ordering {
    sb_watch *watch;
    unsigned time_shift, block_shift;
    bool exhausted; // a clock or a table has run out, so answers can no longer be trusted
    uint64_t next_block;
    uint64_t after_gap; // the first block to be watched after some were not, or 0
    sb_side_table blocks, warps;
    struct sb_signals *signals; // NULL until the first fence or release
} sb_ordering;

// What a warp needs to judge marks during one step.
typedef struct sb_viewpoint {
    sb_mark mark;  // of this step, for lane 0
    sb_mark block; // the block's field alone
    sb_mark span;  // marks less than this above `block` are the block's own
    // The first mark after the block's last barrier, and how many from there on (wrapping round) need a closer look:
    // all but the block's earlier ones, or in shared memory, where other blocks' marks are left-overs, just the block's
    // own.
    sb_mark unsettled, unordered;
    sb_mark identity; // a mask of the block and the thread
    bool is_shared;
    bool is_volatile; // so it cannot be served a stale value
    bool is_simple;   // nothing but whole-block barriers has ordered this warp
    const sb_ordering *ordering;
    const struct sb_warp_order *warp;
} sb_viewpoint;

void sb_ordering_begin(sb_ordering *ordering, sb_watch *watch);
void sb_ordering_block(sb_ordering *ordering, uint64_t block, uint32_t block_resident);
void sb_ordering_warp(sb_ordering *ordering, const sb_warp *warp);
void sb_ordering_barrier(sb_ordering *ordering, const sb_arrival *arrivals, unsigned count);
void sb_ordering_collective(sb_ordering *ordering, const sb_warp *warp, const sb_collective *collective);
void sb_ordering_fence(sb_ordering *ordering, const sb_warp *warp, const sb_step *step);

// For an access that is atomic, volatile or has an order, once it has been checked and marked.
void sb_ordering_signal(sb_ordering *ordering, const sb_warp *warp, const sb_access *access);

sb_viewpoint sb_viewpoint_of(const sb_ordering *ordering, const sb_warp *warp, const sb_access *access);

bool sb_ordered_by_syncs(const sb_viewpoint *view, sb_mark earlier, unsigned lane);

// Whether `earlier` is no access, this thread's own, or from before the block's last barrier.
static inline bool sb_plainly_ordered(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    return (int)!earlier | (int)(earlier - view->unsettled >= view->unordered) |
           (int)!((earlier ^ (view->mark + lane)) & view->identity);
}

// Whether `earlier` happens before what `lane` does now.
static inline bool sb_ordered(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    return sb_plainly_ordered(view, earlier, lane) || (!view->is_simple && sb_ordered_by_syncs(view, earlier, lane));
}

// Whether a lane of this warp made its read before a shuffle or a vote that `lane` has also passed. Those order no
// memory, but a store cannot reach back to a read that is already done.
bool sb_read_is_done(const sb_viewpoint *view, sb_mark read, unsigned lane);

// Whether a barrier instruction waits for the whole block, and not for a number of threads.
bool sb_barrier_is_whole(const sb_step *step);

// Whether an atomic is of the kind that tickets are drawn with.
static inline bool sb_counts(const sb_step *step)
{
    sb_modifier operation = step->form.operation;
    return operation == SB_MOD_ADD || operation == SB_MOD_INC || operation == SB_MOD_DEC;
}

static inline uint64_t sb_mark_block(const sb_ordering *ordering, sb_mark mark)
{
    return mark >> ordering->block_shift;
}

static inline uint32_t sb_mark_step(const sb_ordering *ordering, sb_mark mark)
{
    return (uint32_t)((mark & ((UINT64_C(1) << ordering->time_shift) - 1)) >> SB_MARK_STEP_SHIFT);
}
