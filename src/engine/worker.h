// The state of a running launch: the grid that all threads share, and each worker thread's blocks and warps.
#pragma once

#include "engine/code.h"
#include "engine/engine.h"

#include <pthread.h>
#include <stdalign.h>

enum { SB_MOST_THREADS = 1024, SB_POLLS_KEPT = 8, SB_MOST_BACKLOGS = 4 };

typedef struct sb_grid {
    const sb_launch *launch;
    uint32_t block_threads, block_warps, shared_size;
    uint32_t thread_ids[3][SB_MOST_THREADS];
    uint64_t end_block;
    void (*start_workers)(struct sb_grid *grid); // set until more workers have been started
    bool threaded;
    struct sb_stripe_lock *stripe_locks; // set while additions are deferred: see deferred.h
    pthread_mutex_t lock;                // guards `outcome`, `arena` and `written`
    sb_outcome *outcome;
    sb_arena arena;
    SB_LIST(const sb_allocation *) written;
    atomic_bool *failed;
    alignas(64) atomic_uint_fast64_t next_block;
} sb_grid;

// The memory that a step last reached, so that the next time it need only check a range.
typedef struct sb_memory_window {
    uint64_t start, size;
    uint8_t *bytes;
    sb_allocation *allocation;
} sb_memory_window;

// A warp's slots and local memory. They pass from warp to warp, so a kernel without barriers keeps one set in the
// cache.
typedef struct sb_storage {
    uint8_t *slots, *local;
    uint32_t resident;
    uint64_t block; // whose number and coordinates are in its slots, plus 1
    struct sb_storage *next_free;
} sb_storage;

typedef enum sb_group_state {
    SB_GROUP_READY,
    SB_GROUP_YIELDED,
    SB_GROUP_AT_COLLECTIVE,
    SB_GROUP_AT_BARRIER
} sb_group_state;

// Lanes that are at the same point in the code: the end of basic block `at` if they are waiting, and otherwise its
// start.
typedef struct sb_group {
    uint32_t at;
    sb_lanes lanes;
    sb_group_state state;
} sb_group;

typedef struct sb_warp_state {
    sb_warp view;
    struct sb_worker *worker;
    struct sb_block *block;
    sb_storage *storage; // NULL until it begins
    uint32_t group_count;
    sb_group groups[SB_LANES];
} sb_warp_state;

typedef struct sb_barrier {
    uint32_t waiting;  // a bit for each warp
    uint32_t arrived;  // warps, including those that did not wait (bar.arrive)
    uint32_t expected; // warps, or 0 for all that have not exited
    SB_LIST(sb_arrival) arrivals;
} sb_barrier;

typedef struct sb_block {
    uint64_t number;
    sb_dimensions coordinates;
    uint32_t resident;
    uint8_t *shared;
    uint32_t live, ready; // a bit for each warp
    uint32_t barriers_in_use;
    sb_barrier barriers[SB_BARRIERS];
    sb_warp_state *warps;
} sb_block;

typedef struct sb_worker {
    alignas(32) uint64_t scratch[SB_LANES];
    sb_grid *grid;
    const sb_launch *launch;
    const sb_decoded *code;
    sb_arena arena;
    sb_memory_window *windows; // by step
    const sb_block *windows_block;
    const sb_allocation *last_written;
    struct sb_backlog *backlogs[SB_MOST_BACKLOGS];
    unsigned backlog_count;
    sb_storage *free_storage;
    uint32_t storage_count;
    uint64_t work, next_check, turn_start, clock_readings;

    // A warp spins when it keeps reading the same values and nothing is stored.
    uint64_t stores, stores_at_poll, polls_made, polls[SB_POLLS_KEPT];
    uint32_t poll_count, repeats;
    bool may_be_waiting, turn_expired;

    bool unreported; // the last access read parameters, of which observers get no event
    const sb_step *failed_step;
    uint64_t failed_block;
    uint32_t failed_thread;
} sb_worker;

static inline sb_warp_state *sb_state_of(sb_warp *warp)
{
    return (sb_warp_state *)warp;
}

// Calls one callback of each observer that has it.
#define SB_NOTIFY(launch, callback, ...)                                                                               \
    for (sb_observer *const *each_ = (launch)->invalid_accesses_only ? NULL : (launch)->observers,                     \
                            *const *end_ = each_ ? each_ + (launch)->observer_count : NULL;                            \
         each_ != end_; each_++)                                                                                       \
    (*each_)->callback ? (*each_)->callback((*each_)->self, __VA_ARGS__) : (void)0

// Ends the launch, and records where.
_Noreturn void sb_stop(sb_warp *warp, const sb_step *step, unsigned lane, sb_result_code status, const char *format,
                       ...) __attribute__((format(printf, 5, 6)));

// Notes that a warp read something that another thread may change. `fingerprint` is a hash of what it read.
void sb_note_poll(sb_worker *worker, uint64_t fingerprint);
bool sb_is_spinning(const sb_worker *worker);

static inline void sb_begin_turn(sb_worker *worker)
{
    worker->repeats = 0;
    worker->may_be_waiting = false;
    worker->turn_start = worker->work;
}

void sb_forget_windows(sb_worker *worker);

// block.c

// A block's state can be used for one block after another.
sb_block *sb_new_block(sb_worker *worker, uint32_t resident);
void sb_begin_block(sb_worker *worker, sb_block *block, uint64_t number);

// Returns false if it cannot finish yet, because its warps spin on what another block must do.
bool sb_run_block(sb_worker *worker, sb_block *block);

// warp.c

typedef enum sb_warp_status { SB_WARP_EXITED, SB_WARP_AT_BARRIER, SB_WARP_SPINNING } sb_warp_status;

sb_warp_status sb_run_warp(sb_warp_state *warp);

// Runs steps for every lane, unobserved.
void sb_run_steps(sb_warp *warp, const sb_step *step, const sb_step *end);

// storage.c

void sb_begin_warp(sb_warp_state *warp);
void sb_end_warp(sb_warp_state *warp);

// Zeroed memory from the worker's arena, aligned for vector code.
uint8_t *sb_worker_bytes(sb_worker *worker, size_t size);

// collective.c

// The lanes that `lanes` name in their masks at this step.
sb_lanes sb_named_lanes(const sb_warp *warp, const sb_step *step, sb_lanes lanes);

// Carries out the operation at which these groups have met, and writes its results.
void sb_perform_collective(sb_warp_state *warp, const sb_group *groups, unsigned count);
