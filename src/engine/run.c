#include "engine/run.h"

#include "base/thread.h"
#include "engine/deferred.h"
#include "engine/worker.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_WORKERS = 256,
    MOST_RESIDENT_WARPS = 132 * 64, // all that an H100 holds at once: no correct kernel waits for more
    MOST_IDLE_ROUNDS = 16,          // spent waiting for other threads' blocks, before more blocks are begun
    SHARES_PER_WORKER = 4,          // each claim takes this fraction of a fair share of the blocks that are left
};

typedef struct thread_pool {
    sb_grid grid;
    pthread_t threads[MOST_WORKERS];
    unsigned thread_count, wanted;
} thread_pool;

typedef struct worker_thread {
    sb_worker worker;
    uint64_t next, end;         // the blocks that it has claimed
    SB_LIST(sb_block *) blocks; // those that are running come first
    uint32_t running;
} worker_thread;

// Neighbouring blocks tend to touch neighbouring memory, so workers take runs of them, shorter towards the end.
// A block that may wait for the one before it is taken alone, or it would wait for a whole run.
static bool claim_block(worker_thread *own, uint64_t *number)
{
    sb_grid *grid = own->worker.grid;
    const sb_launch *launch = grid->launch;
    if (own->next == own->end) {
        uint64_t next = atomic_load(&grid->next_block), count;
        do {
            bool has_enough =
                next >= grid->end_block || (launch->enough_work && own->worker.work >= launch->enough_work);
            if (next == sb_volume(launch->grid) || (has_enough && own->running == 0))
                return false;
            count = grid->threaded && own->running == 0 && !own->worker.code->polls
                        ? (grid->end_block - next) / ((uint64_t)((thread_pool *)grid)->wanted * SHARES_PER_WORKER)
                        : 0;
            count = count ? count : 1;
        } while (!atomic_compare_exchange_weak(&grid->next_block, &next, next + count));
        own->next = next;
        own->end = next + count;
        if (launch->progress)
            atomic_store_explicit(&launch->progress->blocks_done, next, memory_order_relaxed);
    }
    *number = own->next++;
    return true;
}

static bool begin_next_block(worker_thread *own)
{
    sb_worker *worker = &own->worker;
    uint64_t number;
    if (own->running * worker->grid->block_warps >= MOST_RESIDENT_WARPS || !claim_block(own, &number))
        return false;
    if (own->running == own->blocks.count) {
        sb_block *block = sb_new_block(worker, own->running);
        SB_PUSH(&worker->arena, own->blocks, block);
    }
    sb_begin_block(worker, own->blocks.items[own->running++], number);
    return true;
}

static void run_blocks(void *context)
{
    worker_thread *own = context;
    sb_worker *worker = &own->worker;
    worker->windows = SB_NEW(&worker->arena, sb_memory_window, worker->launch->program->step_count);
    uint64_t last_claimed = 0;
    unsigned idle_rounds = 0;
    bool takes_turns = sb_takes_turns(worker->launch->schedule);
    while (takes_turns && own->running < worker->launch->block_count && begin_next_block(own))
        continue;
    while (own->running || begin_next_block(own)) {
        uint64_t stores = worker->stores;
        uint32_t waiting = 0, count = own->running;
        for (uint32_t i = 0; i < count; i++) {
            sb_block *block = own->blocks.items[i];
            if (!sb_run_block(worker, block)) {
                own->blocks.items[i] = own->blocks.items[waiting];
                own->blocks.items[waiting++] = block;
            }
        }
        own->running = waiting;
        if (takes_turns && worker->stores != stores)
            continue;
        uint64_t claimed = atomic_load_explicit(&worker->grid->next_block, memory_order_relaxed);
        idle_rounds = waiting == count && claimed == last_claimed ? idle_rounds + 1 : 0;
        last_claimed = claimed;
        if (waiting == count && worker->grid->threaded && idle_rounds < MOST_IDLE_ROUNDS) {
            sched_yield();
            continue;
        }
        // If all running blocks wait, it may be for blocks that have not begun. Doubling their number keeps the rounds
        // few.
        idle_rounds = 0;
        for (uint32_t i = 0; waiting == count && i < count && begin_next_block(own); i++)
            continue;
    }
}

static void *run_worker(void *context)
{
    sb_grid *grid = context;
    worker_thread own = {.worker = {.grid = grid, .launch = grid->launch, .code = grid->launch->program->code}};
    sb_error error;
    sb_result_code status = sb_protect(run_blocks, &own, &error);
    sb_close_backlog(&own.worker, NULL);
    pthread_mutex_lock(&grid->lock);
    sb_outcome *outcome = grid->outcome;
    outcome->work += own.worker.work;
    if (status)
        atomic_store(grid->failed, true);
    if (status && !outcome->error.status)
        *outcome = (sb_outcome){
            error, outcome->work, 0, own.worker.failed_step, own.worker.failed_block, own.worker.failed_thread};
    pthread_mutex_unlock(&grid->lock);
    sb_arena_free(&own.worker.arena);
    return NULL;
}

static void start_workers(sb_grid *grid)
{
    thread_pool *pool = (thread_pool *)grid;
    uint64_t next = atomic_load(&grid->next_block), left = next < grid->end_block ? grid->end_block - next : 0;
    grid->start_workers = NULL;
    grid->threaded = left > 0;
    if (grid->threaded && grid->launch->program->code->defers)
        sb_start_deferring(grid);
    while (pool->thread_count + 1 < pool->wanted && pool->thread_count < left &&
           sb_start_thread(&pool->threads[pool->thread_count], run_worker, grid))
        pool->thread_count++;
}

static void prepare(thread_pool *pool, const sb_launch *launch, sb_outcome *outcome)
{
    sb_grid *grid = &pool->grid;
    grid->launch = launch;
    grid->outcome = outcome;
    grid->block_threads = (uint32_t)sb_volume(launch->block);
    grid->block_warps = (grid->block_threads + SB_LANES - 1) / SB_LANES;
    grid->shared_size = launch->program->shared_size + launch->dynamic_shared;
    sb_dimensions id = {0};
    for (uint32_t thread = 0; thread < grid->block_warps * SB_LANES; thread++) {
        grid->thread_ids[0][thread] = id.x;
        grid->thread_ids[1][thread] = id.y;
        grid->thread_ids[2][thread] = id.z;
        id.x = id.x + 1 == launch->block.x ? 0 : id.x + 1;
        id.y = id.x ? id.y : id.y + 1 == launch->block.y ? 0 : id.y + 1;
        id.z += !id.x && !id.y;
    }
    grid->end_block = launch->block_count ? launch->first_block + launch->block_count : sb_volume(launch->grid);
    atomic_init(&grid->next_block, launch->first_block);
    if (launch->progress)
        atomic_store(&launch->progress->blocks_total, sb_volume(launch->grid));

    pool->wanted = launch->threads < MOST_WORKERS ? launch->threads : MOST_WORKERS;
    if (pool->wanted > 1 && !launch->observer_count && !launch->overlay && !launch->program->allocates)
        grid->start_workers = start_workers;
}

void sb_run_grid(const sb_launch *launch, sb_outcome *outcome, atomic_bool *failed)
{
    thread_pool pool = {.grid = {.lock = PTHREAD_MUTEX_INITIALIZER, .failed = failed}};
    prepare(&pool, launch, outcome);
    run_worker(&pool.grid);
    for (unsigned i = 0; i < pool.thread_count; i++)
        pthread_join(pool.threads[i], NULL);
    free(pool.grid.stripe_locks);
    sb_arena_free(&pool.grid.arena);
    outcome->next_block = atomic_load(&pool.grid.next_block);
}

const sb_allocation *sb_next_argument(const sb_launch *launch, size_t *next)
{
    const sb_allocation *allocation = NULL;
    for (uint64_t address; !allocation && *next + sizeof address <= launch->program->parameter_size;
         *next += sizeof address) {
        memcpy(&address, (const uint8_t *)launch->parameters + *next, sizeof address);
        allocation = sb_memory_find(launch->memory, address);
    }
    return allocation;
}
