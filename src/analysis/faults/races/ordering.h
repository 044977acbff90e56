// Which accesses of a launch happen before which, by the PTX memory model: barriers, warp syncs, and fences or releases
// that another thread acquires.
#pragma once

#include "analysis/common/check.h"
#include "analysis/faults/races/flags.h"

// One thread's access. From the top: its block, the block's clock, its step, a flag and its thread.
// 0 is no access.
typedef uint64_t sb_mark;

enum {
    SB_MARK_THREAD = 1023,
    SB_MARK_REPEATED = 1024, // a store of the value that another thread had just stored
    SB_MARK_VAGUE = 1024,    // a read or an atomic that may stand for an unknown part of its word
    SB_MARK_STEP_SHIFT = 11,
};

typedef struct sb_ordering {
    sb_checker *checker;
    unsigned time_shift, block_shift;
    bool exhausted; // a clock or a table has run out, so answers can no longer be trusted
    uint64_t next_block, running_blocks;
    uint64_t leading_blocks; // how many were watched, from block 0, before any was skipped
    uint64_t after_gap;      // the first block to be watched after some were not, or 0
    sb_side_table blocks, warps;
    sb_flags flags; // its graph is NULL until the first fence or release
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
    bool is_simple; // no warp sync or barrier of part of the block has ordered this warp
    const sb_step *step;
    const sb_ordering *ordering;
    const struct sb_warp_order *warp;
} sb_viewpoint;

// Returns an observer of everything but accesses, whose `self` is the ordering.
sb_observer sb_ordering_begin(sb_ordering *ordering, sb_checker *checker);

// For a strong access, once it has been checked and marked.
void sb_ordering_signal(sb_ordering *ordering, const sb_warp *warp, const sb_access *access);

sb_viewpoint sb_viewpoint_of(const sb_ordering *ordering, const sb_warp *warp, const sb_access *access);

bool sb_ordered_by_syncs(const sb_viewpoint *view, sb_mark earlier, unsigned lane);

// Whether `earlier` is from before the block's last barrier, or is left over in shared memory.
static inline bool sb_is_settled(const sb_viewpoint *view, sb_mark earlier)
{
    return earlier - view->unsettled >= view->unordered;
}

// Whether `earlier` is no access, this thread's own, or from before the block's last barrier.
static inline bool sb_plainly_ordered(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    return (int)!earlier | (int)sb_is_settled(view, earlier) | (int)!((earlier ^ (view->mark + lane)) & view->identity);
}

// Whether barriers or warp syncs order `earlier` before what `lane` does now.
static inline bool sb_ordered(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    return sb_plainly_ordered(view, earlier, lane) || (!view->is_simple && sb_ordered_by_syncs(view, earlier, lane));
}

// Whether flags or locks do. This is a search, so ask last.
bool sb_ordered_by_flags(const sb_viewpoint *view, sb_mark earlier, unsigned lane);

// A hash of the lane's block and of the releases that it has observed, which decide sb_ordered_by_flags.
uint64_t sb_knowledge_hash(const sb_viewpoint *view, unsigned lane);

// Whether `earlier` is a read that a lane of this warp made before a shuffle or a vote that `lane` has also passed.
// Those do not order memory, but a later store cannot affect a read that has already completed.
bool sb_read_is_done(const sb_viewpoint *view, sb_mark earlier, unsigned lane);

typedef enum sb_distance { SB_SAME_WARP, SB_SAME_BLOCK, SB_OTHER_BLOCK } sb_distance;

static inline sb_distance sb_distance_of(const sb_viewpoint *view, sb_mark earlier)
{
    if (earlier - view->block >= view->span)
        return SB_OTHER_BLOCK;
    return (earlier ^ view->mark) & SB_MARK_THREAD & ~(SB_LANES - 1) ? SB_SAME_BLOCK : SB_SAME_WARP;
}

static inline uint64_t sb_mark_block(const sb_ordering *ordering, sb_mark mark)
{
    return mark >> ordering->block_shift;
}

static inline uint32_t sb_mark_step(const sb_ordering *ordering, sb_mark mark)
{
    return (uint32_t)((mark & ((UINT64_C(1) << ordering->time_shift) - 1)) >> SB_MARK_STEP_SHIFT);
}

static inline const sb_step *sb_marked_step(const sb_ordering *ordering, sb_mark mark)
{
    return &ordering->checker->info->launch->program->steps[sb_mark_step(ordering, mark)];
}
