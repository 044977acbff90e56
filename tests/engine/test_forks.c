// An observed launch on several threads gives the memory, the events and the outcome of one thread.
#include "engine/rig.h"

#include <string.h>

enum { BLOCKS = 2000, THREADS = 32, MOST_FORKS = 5 };

// Lists the blocks in the order in which it saw them.
typedef struct lister {
    sb_observer observer;
    uint32_t blocks[BLOCKS], count;
    unsigned forks, merges, *releases;
    bool declines;
} lister;

static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block_resident;
    lister *list = self;
    list->blocks[list->count++] = (uint32_t)block;
}

static void release_lister(void *self)
{
    ++*((lister *)self)->releases;
}

static sb_observer *fork_lister(void *self, sb_arena *arena)
{
    lister *list = self, *fork = SB_NEW(arena, lister, 1);
    if (list->declines && list->forks)
        return NULL;
    list->forks++;
    fork->observer = (sb_observer){fork, on_block, .release = release_lister};
    fork->releases = list->releases;
    return &fork->observer;
}

static void merge_lister(void *self, void *fork)
{
    lister *list = self;
    const lister *part = fork;
    memcpy(list->blocks + list->count, part->blocks, part->count * sizeof *part->blocks);
    list->count += part->count;
    list->merges++;
}

typedef struct result {
    lister list;
    sb_outcome outcome;
    uint32_t words[RIG_WORDS];
    unsigned writes;
    const sb_step *first_store;
} result;

static void on_write(void *context, sb_allocation *allocation, const sb_step *step)
{
    result *seen = context;
    assert_int_equal(((const uint32_t *)allocation->bytes)[RIG_WORDS / 2], RIG_WORDS / 2); // still as it was
    seen->writes++;
    seen->first_store = step;
}

static void run_on(rig *bench, unsigned threads, result *seen)
{
    unsigned releases = 0;
    seen->list.observer = (sb_observer){&seen->list, on_block, .fork = fork_lister, .merge = merge_lister};
    seen->list.releases = &releases;
    for (uint32_t i = 0; i < RIG_WORDS; i++)
        bench->words[i] = i;
    sb_launch launch = bench->launch;
    launch.threads = threads;
    launch.observers = (sb_observer *[]){&seen->list.observer};
    launch.observer_count = 1;
    launch.writing = on_write;
    launch.context = seen;
    sb_run(&launch, &seen->outcome);
    memcpy(seen->words, sb_overlay_read(launch.overlay, bench->buffer), sizeof seen->words);
    if (launch.overlay)
        sb_overlay_clear(launch.overlay);
    assert_int_equal(releases, seen->list.forks);
}

// Returns what the observer saw on the most threads.
static const lister *compare(rig *bench, bool declines)
{
    static result one, several;
    one = (result){0};
    run_on(bench, 1, &one);
    for (unsigned threads = 2; threads <= MOST_FORKS; threads += 3) {
        several = (result){.list.declines = declines};
        run_on(bench, threads, &several);
        assert_memory_equal(one.words, several.words, sizeof one.words);
        assert_int_equal(one.list.count, several.list.count);
        assert_memory_equal(one.list.blocks, several.list.blocks, sizeof one.list.blocks);
        assert_int_equal(one.outcome.error.status, several.outcome.error.status);
        assert_int_equal(one.outcome.block, several.outcome.block);
        assert_int_equal(one.outcome.work, several.outcome.work);
        assert_int_equal(one.outcome.next_block, several.outcome.next_block);
        assert_int_equal(one.writes, several.writes);
        assert_ptr_equal(one.first_store, several.first_store);
    }
    return &several.list;
}

static void load(rig *bench, const char *body)
{
    rig_load_long(bench, "", body, BLOCKS, THREADS);
}

// Every block reads the last word, which none writes. The later blocks store by another instruction.
static const char independent[] =
    "ld.global.u32 %r1, [%own]; ld.global.u32 %r2, [%base+262140]; mad.lo.u32 %r1, %r1, %r2, %r0;"
    "setp.lt.u32 %p0, %block, 900; @%p0 st.global.u32 [%own], %r1; @!%p0 st.global.u8 [%own+1], %r1;"
    "ld.global.u32 %r1, [%own]; add.u32 %r1, %r1, 1; st.global.u32 [%own], %r1;";

static void independent_blocks_run_on_forks(void **state)
{
    load(*state, independent);
    assert_int_equal(compare(*state, false)->merges, MOST_FORKS);
}

static void forks_run_part_of_a_grid_on_an_overlay(void **state)
{
    rig *bench = *state;
    load(bench, independent);
    bench->launch.overlay = &(sb_overlay){0};
    bench->launch.first_block = 7;
    bench->launch.block_count = BLOCKS - 19;
    assert_int_equal(compare(bench, false)->merges, MOST_FORKS);
    for (uint32_t i = 0; i < RIG_WORDS; i++)
        assert_int_equal(bench->words[i], i);
}

static void an_observer_may_decline(void **state)
{
    load(*state, independent);
    assert_int_equal(compare(*state, true)->merges, 0);
}

static void forks_are_discarded_after_a_conflict_or_a_failure(void **state)
{
    static const char *const bodies[] = {
        // a race with the next block's store
        "ld.global.u32 %r1, [%own+128]; add.u32 %r1, %r1, %r0; st.global.u32 [%own], %r1;",
        // a chain from block to block
        "ld.global.u32 %r1, [%own]; add.u32 %r1, %r1, %r0; st.global.u32 [%own+128], %r1;",
        // atomics whose order shows
        "cvt.rn.f32.u32 %r1, %r0; red.global.add.f32 [%base], %r1;",
        // traps in several ranges
        "st.global.u32 [%own], %r0; setp.gt.u32 %p0, %block, 700; @%p0 trap;",
        // a loop that ends only if the first block has run
        ("setp.eq.u32 %p0, %i, 0; @%p0 st.global.u32 [%base], 1; ld.global.u32 %r1, [%base];"
         "again: setp.eq.u32 %p1, %r1, 0; @%p1 bra again;"),
    };
    for (size_t i = 0; i < SB_COUNT(bodies); i++) {
        load(*state, bodies[i]);
        const lister *list = compare(*state, false);
        assert_int_equal(list->forks, MOST_FORKS);
        assert_int_equal(list->merges, 0);
    }
}

static void the_work_limit_is_for_all_ranges_together(void **state)
{
    rig *bench = *state;
    load(bench, independent);
    bench->launch.work_limit = 40000;
    assert_in_range(compare(bench, false)->count, 1, BLOCKS - 1);
}

static void forks_are_kept_only_if_one_thread_would_run_every_block(void **state)
{
    rig *bench = *state;
    load(bench, independent);
    bench->launch.enough_work = 1 << 20;
    assert_int_equal(compare(bench, false)->merges, MOST_FORKS);
    bench->launch.enough_work = 40000;
    assert_in_range(compare(bench, false)->count, 1, BLOCKS - 1);
}

static void interrupt(void *self, const sb_warp *warp, const sb_step *step)
{
    (void)step;
    if (warp->block == BLOCKS / 4)
        ((sb_progress *)self)->interrupt = 1;
}

static sb_observer *fork_interrupter(void *self, sb_arena *arena)
{
    sb_observer *fork = SB_NEW(arena, sb_observer, 1);
    *fork = (sb_observer){self, .wants_steps = true, .branch = interrupt};
    return fork;
}

static void merge_nothing(void *self, void *fork)
{
    (void)self, (void)fork;
}

static void an_interrupt_names_the_block_that_hangs(void **state)
{
    rig *bench = *state;
    load(bench, "again: setp.eq.u32 %p0, %block, 500; @%p0 bra again;");
    sb_progress progress = {0};
    bench->launch.progress = &progress;
    bench->launch.observers =
        (sb_observer *[]){&(sb_observer){&progress, .fork = fork_interrupter, .merge = merge_nothing}};
    bench->launch.observer_count = 1;
    bench->launch.threads = 2;
    assert_int_equal(rig_run(bench), SB_INTERRUPTED);
    assert_true(progress.interrupt);
    assert_int_equal(bench->outcome.block, BLOCKS / 4);
}

static void kernels_that_wait_or_read_the_clock_are_not_forked(void **state)
{
    static const char *const bodies[] = {
        "mov.u32 %r1, %clock; st.global.u32 [%own], %r1;",
        "atom.global.add.u32 %r1, [%base+262140], 1; st.global.u32 [%own], %r1;",
        "ld.volatile.global.u32 %r1, [%own]; st.global.u32 [%own], %r0;",
    };
    for (size_t i = 0; i < SB_COUNT(bodies); i++) {
        load(*state, bodies[i]);
        assert_int_equal(compare(*state, false)->forks, 0);
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(independent_blocks_run_on_forks),
        TEST(forks_run_part_of_a_grid_on_an_overlay),
        TEST(an_observer_may_decline),
        TEST(forks_are_discarded_after_a_conflict_or_a_failure),
        TEST(the_work_limit_is_for_all_ranges_together),
        TEST(forks_are_kept_only_if_one_thread_would_run_every_block),
        TEST(an_interrupt_names_the_block_that_hangs),
        TEST(kernels_that_wait_or_read_the_clock_are_not_forked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
