// Runs an observed launch on several threads, with the result that one thread would give.
//
// Each thread runs its own range of blocks, with forks of the observers, on a scratch copy of the memory that is
// written. That is speculative. If no range touches a word that another writes, then none has affected another, and the
// writes and the forks are committed in block order. After such a conflict, or any failure, they are discarded and the
// launch runs on one thread.
#include "base/thread.h"
#include "engine/run.h"
#include "engine/worker.h"

#include <fenv.h>
#include <string.h>

enum {
    WORD = 4,
    MOST_RANGES = 126,
    LEAST_STEPS = 1 << 13, // in a range, with loops counted once; fewer do not repay starting a thread
};

// Who has touched a word: 0 for nobody, or a range's number from 1, plus WRITTEN if that range wrote it.
typedef _Atomic uint8_t word_owner;
enum { SEVERAL_READERS = MOST_RANGES + 1, WRITTEN = 0x80 };

typedef struct first_write {
    sb_allocation *allocation;
    const sb_step *step;
} first_write;

typedef struct range {
    struct speculation *all;
    uint8_t number;
    sb_arena arena;
    sb_launch launch;
    sb_observer **observers; // the forks, and then `conflicts`
    sb_observer conflicts;
    sb_overlay overlay; // borrows from the scratch copy
    SB_LIST(first_write) writes;
    sb_outcome outcome;
    pthread_t thread;
} range;

typedef struct speculation {
    const sb_launch *launch;
    sb_outcome *outcome;
    uint64_t blocks;
    unsigned range_count;
    range *ranges;
    _Atomic(word_owner *) *owners; // by allocation index
    sb_arena arena;
    sb_overlay scratch;
    pthread_mutex_t lock; // for the two above, while the threads run
    atomic_bool failed;
    bool is_committed;
} speculation;

typedef struct request {
    speculation *all;
    const sb_allocation *allocation;
    uint8_t *bytes;
} request;

static void unlock(void *context)
{
    pthread_mutex_unlock(&((request *)context)->all->lock);
}

static void *with_lock(void (*work)(void *context), request asked)
{
    pthread_mutex_lock(&asked.all->lock);
    sb_finally(work, unlock, &asked);
    return asked.bytes;
}

static void make_owners(void *context)
{
    const request *asked = context;
    speculation *all = asked->all;
    if (!all->owners[asked->allocation->index])
        all->owners[asked->allocation->index] = SB_NEW(&all->arena, word_owner, asked->allocation->size / WORD + 1);
}

static void make_scratch_copy(void *context)
{
    request *asked = context;
    asked->bytes = sb_overlay_write(&asked->all->scratch, asked->allocation);
}

static void on_first_write(void *context, sb_allocation *allocation, const sb_step *step)
{
    range *own = context;
    SB_PUSH(&own->arena, own->writes, (first_write){allocation, step});
    sb_overlay_borrow(&own->overlay, allocation, with_lock(make_scratch_copy, (request){own->all, allocation}));
}

void sb_abandon_fork(void)
{
    sb_raise(SB_INTERRUPTED, "the launch must run on one thread");
}

static void claim_word(word_owner *owner, uint8_t number, bool writes)
{
    uint8_t old = atomic_load_explicit(owner, memory_order_relaxed), wanted;
    do {
        bool is_own = !old || (old & ~WRITTEN) == number;
        if (!is_own && (writes || old & WRITTEN))
            sb_abandon_fork();
        wanted = is_own ? old | number | (writes ? WRITTEN : 0) : SEVERAL_READERS;
    } while (wanted != old && !atomic_compare_exchange_weak(owner, &old, wanted));
}

static void detect_conflicts(void *self, const sb_warp *warp, const sb_access *access)
{
    (void)warp;
    const range *own = self;
    if (access->space != SB_MOD_GLOBAL)
        return;
    if (!own->all->owners[access->allocation->index])
        with_lock(make_owners, (request){own->all, access->allocation});
    word_owner *owners = own->all->owners[access->allocation->index];
    bool writes = access->kind != SB_ACCESS_LOAD;
    uint8_t claimed = writes ? own->number | WRITTEN : own->number, shared = writes ? claimed : SEVERAL_READERS;
    for (unsigned at = 0, size = access->size; at < size; at += WORD)
        SB_EACH_LANE (lane, access->lanes) {
            word_owner *owner = &owners[(access->offsets[lane] + at) / WORD];
            uint8_t now = atomic_load_explicit(owner, memory_order_relaxed);
            if (now != claimed && now != shared)
                claim_word(owner, own->number, writes);
        }
}

// Only one thread can tell at which block `enough_work` is done, so a range stops once its pace would lead there.
static void check_pace(void *self, const sb_warp *warp)
{
    const range *own = self;
    uint64_t pace = sb_state_of((sb_warp *)warp)->worker->work / (warp->block - own->launch.first_block + 1);
    if (pace > own->all->launch->enough_work / own->all->blocks)
        sb_abandon_fork();
}

// Returns false if an observer declines to fork.
static bool prepare_range(speculation *all, unsigned index)
{
    const sb_launch *launch = all->launch;
    range *own = &all->ranges[index];
    *own = (range){all, (uint8_t)(index + 1), .launch = *launch, .conflicts = {own, .access = detect_conflicts},
                   .overlay = {launch->overlay}};
    own->observers = SB_NEW(&own->arena, sb_observer *, launch->observer_count + 1);
    for (unsigned i = 0; i < launch->observer_count; i++) {
        own->observers[i] = launch->observers[i]->fork(launch->observers[i]->self, &own->arena);
        if (!own->observers[i])
            return false;
    }
    own->conflicts.warp_begin = launch->enough_work ? check_pace : NULL;
    own->launch.enough_work = 0;
    own->observers[own->launch.observer_count++] = &own->conflicts;
    own->launch.observers = own->observers;
    uint64_t share = all->blocks / all->range_count, longer = all->blocks % all->range_count;
    own->launch.first_block += index * share + (index < longer ? index : longer);
    own->launch.block_count = share + (index < longer);
    own->launch.overlay = &own->overlay;
    own->launch.writing = on_first_write;
    own->launch.context = own;
    own->launch.output = NULL; // a failed assertion is printed when the launch runs again
    return true;
}

static void *run_range(void *context)
{
    range *own = context;
    sb_run_grid(&own->launch, &own->outcome, &own->all->failed);
    return NULL;
}

// The launch's `writing` callback gets the calls that one thread would have made.
static void commit_write(speculation *all, first_write write)
{
    const sb_launch *launch = all->launch;
    const sb_allocation *allocation = write.allocation;
    const uint8_t *from = sb_overlay_copy(&all->scratch, allocation);
    if (!from)
        return;
    if (launch->writing)
        launch->writing(launch->context, write.allocation, write.step);
    uint8_t *to = launch->overlay ? sb_overlay_write(launch->overlay, allocation) : allocation->bytes;
    const word_owner *owners = all->owners[allocation->index];
    for (size_t start = 0, end; owners && start < allocation->size; start = end + WORD) {
        for (end = start; end < allocation->size && owners[end / WORD] & WRITTEN;)
            end += WORD;
        if (end > start)
            memcpy(to + start, from + start, (end < allocation->size ? end : allocation->size) - start);
    }
    sb_overlay_drop(&all->scratch, allocation);
}

// Returns whether the ranges are to be committed. After the user's interrupt they are, since a second run would stop at
// once, and not where the kernel hangs.
static bool settle_outcome(const speculation *all)
{
    const sb_launch *launch = all->launch;
    sb_outcome whole = {.next_block = launch->first_block + all->blocks};
    bool holds = !all->failed || (launch->progress && launch->progress->interrupt);
    uint64_t work = 0;
    for (const range *own = all->ranges; own < all->ranges + all->range_count; own++) {
        sb_result_code status = own->outcome.error.status;
        holds &= !status || (status == SB_INTERRUPTED && own->outcome.step);
        whole = status && !whole.error.status ? own->outcome : whole;
        work += own->outcome.work;
    }
    whole.work = work;
    holds &= whole.error.status || (work <= (launch->work_limit ?: work) && work < (launch->enough_work ?: UINT64_MAX));
    if (holds)
        *all->outcome = whole;
    return holds;
}

static void speculate(void *context)
{
    speculation *all = context;
    const sb_launch *launch = all->launch;
    uint32_t allocations = 0;
    while (sb_memory_at(launch->memory, allocations))
        allocations++;
    all->owners = sb_arena_alloc(&all->arena, allocations, sizeof *all->owners);
    all->ranges = SB_NEW(&all->arena, range, all->range_count);
    range *end = all->ranges + all->range_count, *unstarted = all->ranges + 1;
    for (unsigned i = 0; i < all->range_count; i++)
        if (!prepare_range(all, i))
            return;

    while (unstarted < end && sb_start_thread(&unstarted->thread, run_range, unstarted))
        unstarted++;
    run_range(all->ranges);
    for (range *own = all->ranges + 1; own < unstarted; own++)
        pthread_join(own->thread, NULL);
    if (unstarted < end || !settle_outcome(all))
        return;

    all->is_committed = true;
    for (const range *own = all->ranges; own < end; own++) {
        SB_EACH (write, own->writes)
            commit_write(all, *write);
        for (unsigned i = 0; i < launch->observer_count; i++)
            launch->observers[i]->merge(launch->observers[i]->self, own->observers[i]->self);
    }
}

static void release(speculation *all)
{
    for (range *own = all->ranges; own && own < all->ranges + all->range_count; own++) {
        for (unsigned i = 0; own->observers && i < all->launch->observer_count; i++)
            if (own->observers[i] && own->observers[i]->release)
                own->observers[i]->release(own->observers[i]->self);
        sb_overlay_clear(&own->overlay);
        sb_arena_free(&own->arena);
    }
    sb_overlay_clear(&all->scratch);
    sb_arena_free(&all->arena);
}

static unsigned count_ranges(const sb_launch *launch, uint64_t blocks)
{
    bool can_fork = launch->observer_count && !launch->invalid_accesses_only &&
                    launch->schedule <= SB_SCHEDULE_THREADS && !launch->program->code->needs_one_thread;
    for (unsigned i = 0; i < launch->observer_count; i++)
        can_fork &= launch->observers[i]->fork != NULL;
    uint64_t block_steps = (sb_volume(launch->block) + SB_LANES - 1) / SB_LANES * launch->program->step_count;
    uint64_t count = can_fork ? blocks / (LEAST_STEPS / block_steps + 1) : 0;
    count = count < launch->threads ? count : launch->threads;
    return count < MOST_RANGES ? (unsigned)count : MOST_RANGES;
}

// Returns false, having changed nothing, if the launch has yet to run.
static bool run_forked(const sb_launch *launch, sb_outcome *outcome)
{
    uint64_t blocks = launch->block_count ?: sb_volume(launch->grid) - launch->first_block;
    speculation all = {launch,
                       outcome,
                       blocks,
                       count_ranges(launch, blocks),
                       .scratch = {launch->overlay},
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    sb_error error;
    if (all.range_count > 1 && sb_protect(speculate, &all, &error) && all.is_committed)
        outcome->error = error;
    release(&all);
    return all.is_committed;
}

sb_result_code sb_run(const sb_launch *launch, sb_outcome *outcome)
{
    *outcome = (sb_outcome){0};
    if (sb_volume(launch->block) - 1 >= SB_MOST_THREADS)
        return sb_fail(&outcome->error, SB_LAUNCH_REFUSED, "a block has from 1 to %d threads", SB_MOST_THREADS);
    // New threads inherit the floating-point environment.
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    atomic_bool failed = false;
    if (!run_forked(launch, outcome))
        sb_run_grid(launch, outcome, &failed);
    fesetenv(&environment);
    return outcome->error.status;
}

sb_result_code sb_run_again(sb_launch launch, sb_observer *observer)
{
    launch.observers = &observer;
    launch.observer_count = observer != NULL;
    launch.output = NULL;
    sb_outcome outcome;
    if (sb_run(&launch, &outcome) == SB_MEMORY_EXHAUSTED)
        sb_raise(SB_MEMORY_EXHAUSTED, "%s", outcome.error.message);
    return outcome.error.status;
}
