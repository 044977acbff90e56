// Each observer that can fork finds the same on several threads as on one.
#include "analysis/faults/barriers.h"
#include "analysis/faults/bounds/bounds.h"
#include "analysis/faults/races/races.h"
#include "analysis/values/decisions.h"
#include "analysis/values/exact.h"
#include "analysis/values/exact_cell.h"
#include "analysis/values/math_calls.h"
#include "analysis/values/nan_origins.h"
#include "analysis/values/sums.h"
#include "engine/rig.h"

#include <stdlib.h>

enum { BLOCKS = 1000, THREADS = 64, ALL_THREADS = BLOCKS * THREADS, SEVERAL = 3 };

extern const sb_check sb_simd_check;

static void (*real_merge)(void *self, void *fork);
static unsigned merges;

static void count_merge(void *self, void *fork)
{
    merges++;
    real_merge(self, fork);
}

static void observe(rig *bench, sb_observer *observer, unsigned threads)
{
    merges = 0;
    real_merge = observer->merge;
    observer->merge = count_merge;
    bench->launch.observers = &observer;
    bench->launch.observer_count = 1;
    bench->launch.threads = threads;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(merges, threads > 1 ? threads : 0);
    bench->launch.observers = NULL;
}

typedef struct checking {
    rig *bench;
    const sb_check *check;
    unsigned threads;
    char *report;
    uint32_t partial;
} checking;

// The race check, which the barrier check consults, sees nothing.
static void run_check(void *context)
{
    checking *job = context;
    sb_launch_info info = {&job->bench->launch, "kernel", .number = 1};
    sb_checker checker = {&info, sb_report_new(), .checks = (const sb_check *[]){job->check, &sb_race_check}};
    void *states[] = {sb_arena_alloc(&checker.arena, 1, job->check->size), SB_NEW(&checker.arena, sb_races, 1)};
    checker.states = states;
    checker.suppressions = SB_NEW(&checker.arena, uint8_t, info.launch->program->step_count);
    sb_race_check.begin(states[1], &checker);
    observe(job->bench, job->check->begin(states[0], &checker), job->threads);
    job->check->report(states[0], &job->bench->outcome);
    job->partial = job->check == &sb_barrier_check ? ((sb_barriers *)states[0])->partial.count : 0;
    json_t *report = sb_report_json(checker.report);
    job->report = json_dumps(report, JSON_SORT_KEYS);
    json_decref(report);
    sb_report_free(checker.report);
    sb_arena_free(&checker.arena);
}

// Returns the number of partial barriers that the barrier check kept.
static uint32_t compare_reports(rig *bench, const sb_check *check, const char *phrase)
{
    checking one = {bench, check, 1}, several = {bench, check, SEVERAL};
    assert_int_equal(sb_protect(run_check, &one, NULL), SB_SUCCESS);
    assert_int_equal(sb_protect(run_check, &several, NULL), SB_SUCCESS);
    assert_string_equal(one.report, several.report);
    assert_int_equal(one.partial, several.partial);
    if (!strstr(one.report, phrase))
        fail_msg("%s", one.report);
    free(one.report);
    free(several.report);
    return one.partial;
}

static void bounds_keep_the_first_example_and_the_whole_count(void **state)
{
    // Threads 32,000 to 63,999 read past the end.
    rig_load_long(*state, "", "ld.global.u32 %r1, [%own+134144];", BLOCKS, THREADS);
    compare_reports(*state, &sb_bounds_check, "thread 0 of block 500");
    compare_reports(*state, &sb_bounds_check, "32000 accesses");
}

static void barriers_keep_the_first_finding(void **state)
{
    rig_load_long(*state, "", "setp.gt.u32 %p0, %block, 500; selp.u32 %r1, 0xfffffffe, -1, %p0; bar.warp.sync %r1;",
                  BLOCKS, THREADS);
    compare_reports(*state, &sb_barrier_check, "thread 0 of block 501");
}

static void barriers_keep_the_same_partial_ones(void **state)
{
    // In every tenth block, a warp exits before the barrier.
    rig_load_long(*state, "",
                  "rem.u32 %r1, %block, 10; setp.eq.u32 %p0, %r1, 0; setp.ge.and.u32 %p0, %t, 32, %p0; @%p0 ret;"
                  "bar.sync 0;",
                  BLOCKS, THREADS);
    assert_int_equal(compare_reports(*state, &sb_barrier_check, "\"findings\": []"), 64);
}

static void simd_keeps_the_first_collision(void **state)
{
    rig *bench = *state;
    rig_load_long(bench, "",
                  "setp.gt.u32 %p0, %block, 500; mad.wide.u32 %d0, %block, 4, %base; @%p0 st.global.u32 [%d0], %t;",
                  BLOCKS, THREADS);
    ((sb_function *)bench->launch.program->kernel)->has_simd = true;
    compare_reports(bench, &sb_simd_check, "thread 1 of block 501");
}

static void decisions_have_the_same_digests(void **state)
{
    rig_load_long(*state, "", "cvt.rn.f32.u32 %r1, %i; cvt.rzi.s32.f32 %r2, %r1; st.global.u32 [%own], %r2;", BLOCKS,
                  THREADS);
    static uint64_t digests[2][ALL_THREADS];
    for (unsigned i = 0; i < 2; i++)
        observe(*state, sb_decisions_observer(&(sb_decisions){THREADS, 0, ALL_THREADS, digests[i]}), i ? SEVERAL : 1);
    assert_memory_equal(digests[0], digests[1], sizeof *digests);
    assert_int_not_equal(digests[0][ALL_THREADS - 1], digests[0][ALL_THREADS - 2]);
}

static void math_calls_keep_the_earliest_of_the_worst(void **state)
{
    // This library's cosine is 1 up to thread 30,000, and a NaN from there on.
    rig_load_long(*state,
                  ".func (.param .b32 y) __nv_cosf(.param .b32 x) { .reg .f32 %x; .reg .pred %p;"
                  "ld.param.f32 %x, [x]; setp.lt.f32 %p, %x, 30000.0; selp.f32 %x, 1.0, 0f7FFFFFFF, %p;"
                  "st.param.f32 [y], %x; ret; }",
                  "{ .param .b32 x; .param .b32 y; cvt.rn.f32.u32 %r1, %i; st.param.f32 [x], %r1;"
                  "call (y), __nv_cosf, (x); ld.param.f32 %r1, [y]; }",
                  BLOCKS, THREADS);
    sb_math_calls calls[2] = {0};
    for (unsigned i = 0; i < 2; i++) {
        observe(*state, sb_math_calls_observer(&calls[i]), i ? SEVERAL : 1);
        assert_int_equal(calls[i].count, ALL_THREADS);
        assert_true(calls[i].worst.arguments[0] == 30000);
    }
    assert_int_equal(calls[0].differing, calls[1].differing);
}

static void trace_nans(void *context)
{
    rig *bench = context;
    for (unsigned threads = 1; threads <= SEVERAL; threads += SEVERAL - 1) {
        sb_nan_origins origins = {sb_cells_new(sizeof(sb_nan_origin))};
        observe(bench, sb_nan_origins_observer(&origins, &bench->launch), threads);
        for (size_t i = 0; i < ALL_THREADS; i++) {
            const sb_nan_origin *origin = sb_cell_at(origins.cells, bench->buffer, 4 * i, 4);
            assert_int_equal(origin != NULL, i % 7 == 0);
            if (origin) {
                assert_int_equal(origin->block * THREADS + origin->thread, i);
                assert_int_equal(origin->step->form.op, SB_OP_DIV);
            }
        }
        sb_cells_delete(origins.cells);
    }
}

static void every_stored_infinity_has_its_origin(void **state)
{
    rig_load_long(*state, "",
                  "rem.u32 %r1, %i, 7; cvt.rn.f32.u32 %r1, %r1; div.rn.f32 %r2, 1.0, %r1; add.f32 %r2, %r2, %r1;"
                  "st.global.f32 [%own], %r2;",
                  BLOCKS, THREADS);
    assert_int_equal(sb_protect(trace_nans, *state, NULL), SB_SUCCESS);
}

// Each launch reads what the last one left. Some threads then overwrite it with an integer, or with a halfword.
static void shadow_three_launches(rig *bench, sb_exact *exact, unsigned threads)
{
    rig_load_long(
        bench, "",
        "ld.global.f32 %r1, [%own]; cvt.rn.f32.u32 %r2, %i; fma.rn.f32 %r1, %r1, 0.1, %r2; rem.u32 %r3, %r0, 5;"
        "setp.ne.u32 %p0, %r3, 0; @%p0 st.global.f32 [%own], %r1; rem.u32 %r3, %i, 7;"
        "setp.eq.u32 %p0, %r3, 0; @%p0 st.global.u32 [%own], 3;"
        "setp.eq.u32 %p0, %r3, 1; @%p0 st.global.u16 [%own], 3;",
        BLOCKS / 3, THREADS);
    memset(bench->words, 0, bench->buffer->size);
    for (unsigned i = 0; i < 3; i++)
        observe(bench, sb_exact_observer(exact, &bench->launch, NULL), threads);
}

static void compare_shadows(void *context)
{
    rig *bench = context;
    for (int bits = SB_DOUBLE_DOUBLE_BITS; bits <= 2 * SB_DOUBLE_DOUBLE_BITS; bits *= 2) {
        sb_exact *one = sb_exact_new(bits, false), *several = sb_exact_new(bits, false);
        shadow_three_launches(bench, one, 1);
        shadow_three_launches(bench, several, SEVERAL);
        unsigned count = 0;
        for (size_t at = 0; at < bench->buffer->size; at += 4) {
            const void *a = sb_cell_at(sb_exact_cells(one), bench->buffer, at, 4);
            const void *b = sb_cell_at(sb_exact_cells(several), bench->buffer, at, 4);
            assert_int_equal(a != NULL, b != NULL);
            assert_true(!a || !b || !memcmp(a, b, sizeof(cell)));
            count += a != NULL;
        }
        assert_in_range(count, ALL_THREADS / 6, ALL_THREADS / 4);
        assert_int_equal(sb_exact_tally_of(one).stores, sb_exact_tally_of(several).stores);
        assert_true(sb_exact_tally_of(one).kept_bits == sb_exact_tally_of(several).kept_bits);
        sb_exact_delete(one);
        sb_exact_delete(several);
    }
}

static void exact_values_are_the_same_from_launch_to_launch(void **state)
{
    assert_int_equal(sb_protect(compare_shadows, *state, NULL), SB_SUCCESS);
}

static void digest_sum(void *context, const sb_recorded_sum *sum)
{
    uint64_t *digest = context;
    digest[0]++;
    digest[1] = sb_hash(digest[1] + sum->offset, sum->terms, sum->term_count * sizeof *sum->terms);
    digest[1] = sb_hash(sb_hash(digest[1], &sum->least, sizeof sum->least), &sum->most, sizeof sum->most);
}

static void compare_sums(void *context)
{
    enum { SUMMED = 700 }; // blocks, whose nodes fit in the forks' shares
    rig *bench = context;
    // Each block adds up pairs of its lanes' values by atomics, and one thread stores its own pair besides.
    rig_load_long(bench, "",
                  "cvt.rn.f32.u32 %r1, %r0; add.f32 %r1, %r1, 0.5; shfl.sync.bfly.b32 %r2, %r1, 1, 31, -1;"
                  "add.f32 %r1, %r1, %r2; mad.wide.u32 %d0, %block, 8, %base; setp.lt.u32 %p0, %t, 9;"
                  "@%p0 red.global.add.f32 [%d0], %r1; setp.eq.u32 %p0, %t, 20; @%p0 st.global.f32 [%d0+4], %r1;",
                  SUMMED, THREADS / 2);
    uint64_t digests[2][2] = {0};
    for (unsigned i = 0; i < 2; i++) {
        memset(bench->words, 0, bench->buffer->size);
        sb_sums *sums = sb_sums_new();
        observe(bench, sb_sums_observer(sums, &bench->launch), i ? SEVERAL : 1);
        assert_true(sb_sums_visit(sums, digest_sum, digests[i]));
        // The nodes of a second launch, on other memory, follow those of the first.
        const void *first = bench->launch.parameters;
        bench->launch.parameters =
            &sb_memory_allocate(bench->launch.memory, SB_MEMORY_DEVICE, (size_t)8 * SUMMED, NULL)->address;
        observe(bench, sb_sums_observer(sums, &bench->launch), i ? SEVERAL : 1);
        assert_true(sb_sums_visit(sums, digest_sum, digests[i]));
        bench->launch.parameters = first;
        sb_sums_delete(sums);
    }
    assert_int_equal(digests[0][0], 4 * SUMMED);
    assert_memory_equal(digests[0], digests[1], sizeof *digests);
}

static void sums_have_the_same_terms(void **state)
{
    assert_int_equal(sb_protect(compare_sums, *state, NULL), SB_SUCCESS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(bounds_keep_the_first_example_and_the_whole_count),
        TEST(barriers_keep_the_first_finding),
        TEST(barriers_keep_the_same_partial_ones),
        TEST(simd_keeps_the_first_collision),
        TEST(decisions_have_the_same_digests),
        TEST(math_calls_keep_the_earliest_of_the_worst),
        TEST(every_stored_infinity_has_its_origin),
        TEST(exact_values_are_the_same_from_launch_to_launch),
        TEST(sums_have_the_same_terms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
