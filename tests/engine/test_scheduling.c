// Divergence, barriers, waiting and calls: who runs when, and that everyone finishes.
#include "base/bits.h"
#include "engine/rig.h"

#include <fenv.h>

static void lanes_meet_again_after_a_loop_with_several_ways_round(void **state)
{
    rig *bench = *state;
    // The block after the loop is written first, and odd turns take a short cut back to the top.
    rig_load(bench, "",
             "mov.u32 %r0, 0; bra top;"
             "after: activemask.b32 %r1; st.u32 [%own], %r1; ret;"
             "top: add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, %t; @%p0 bra after;"
             "add.u32 %r2, %r0, %t; and.b32 %r2, %r2, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra top;"
             "st.u32 [%own+128], %r0; bra top;",
             1, 32);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t lane = 0; lane < 32; lane++) {
        assert_int_equal(bench->words[lane], UINT32_MAX);
        assert_int_equal(bench->words[32 + lane], lane);
    }
}

static void a_diverged_lane_keeps_its_registers(void **state)
{
    rig *bench = *state;
    rig_load(bench, "",
             "mul.lo.u32 %r0, %t, 3; cvt.u64.u32 %d0, %t; and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0;"
             "@%p0 add.u32 %r0, %r0, 1000; @!%p0 shl.b64 %d0, %d0, 33; shr.u64 %d0, %d0, 32; cvt.u32.u64 %r1, %d0;"
             "add.u32 %r0, %r0, %r1; st.u32 [%own], %r0;",
             1, 45);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t t = 0; t < 64; t++)
        assert_int_equal(bench->words[t], t >= 45 ? 0 : t % 2 ? 5 * t : 3 * t + 1000);
}

static const char locked_increment[] =
    "spin: atom.acquire.gpu.cas.b32 %r0, [%base], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;"
    "ld.u32 %r1, [%base+4]; add.u32 %r1, %r1, 1; st.u32 [%base+4], %r1;"
    "atom.release.gpu.exch.b32 %r0, [%base], 0;";

static void a_lock_passes_between_the_lanes_of_a_warp(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", locked_increment, 3, 96);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[1], 3 * 96);
}

// As nvcc -G writes it: the atomic is a function, and the loop keeps a variable on the stack.
static void a_lock_passes_on_when_its_loop_makes_calls(void **state)
{
    rig *bench = *state;
    rig_load(bench, ".func (.reg .b32 %old) try(.reg .b64 %lock) { atom.cas.b32 %old, [%lock], 0, 1; ret; }",
             ".local .align 4 .b32 seen; cvta.local.u64 %d0, seen;"
             "spin: call (%r0), try, (%base); st.u32 [%d0], %r0; setp.ne.u32 %p0, %r0, 0; @%p0 bra spin;"
             "ld.u32 %r1, [%base+4]; add.u32 %r1, %r1, 1; st.u32 [%base+4], %r1; atom.exch.b32 %r0, [%base], 0;",
             2, 64);
    bench->launch.work_limit = 100000;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[1], 128);
}

// Each thread of 128 blocks passes the address of every word up to 1,024 to `addition`, in %d0.
static void run_additions(rig *bench, const char *addition, const char *afterwards)
{
    rig_load(bench, "",
             sb_arena_format(&bench->arena,
                             "mov.u32 %%r0, 0; top: mad.lo.u32 %%r1, %%t, 32, %%r0; and.b32 %%r1, %%r1, 1023;"
                             "mad.wide.u32 %%d0, %%r1, 4, %%base; %s;"
                             "add.u32 %%r0, %%r0, 1; setp.lt.u32 %%p0, %%r0, 1024; @%%p0 bra top; %s",
                             addition, afterwards),
             128, 32);
    bench->launch.threads = 4;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
}

static void no_addition_is_lost_between_threads(void **state)
{
    rig *bench = *state;
    for (int portable = 0; portable < 2; portable++) {
        bench->portable = portable;
        memset(bench->words, 0, RIG_WORDS * sizeof *bench->words);
        bench->words[7] = 0xffc12345;
        run_additions(bench, "red.global.add.f32 [%d0], 0f3f800000; atom.add.f32 %r2, [%base+240000], 0f00000001", "");
        for (int i = 0; i < 1024; i++)
            assert_int_equal(bench->words[i], i == 7 ? 0x7fffffff : sb_bits_of_float(128 * 32));
        assert_int_equal(bench->words[60000], 0); // the card flushes each subnormal term
    }
}

// Only some blocks look, so other threads go on putting their additions off.
static void a_thread_sees_its_own_additions(void **state)
{
    rig *bench = *state;
    run_additions(bench, "red.global.add.u32 [%d0], 1; red.global.add.u32 [%own+4096], 3",
                  "setp.lt.u32 %p0, %block, 120; @%p0 ret; ld.global.u32 %r3, [%own+4096]; st.u32 [%own+32768], %r3;");
    for (int i = 0; i < 1024; i++)
        assert_int_equal(bench->words[i], 128 * 32);
    for (int i = 120 * 32; i < 128 * 32; i++)
        assert_int_equal(bench->words[8192 + i], 3 * 1024);
}

static void a_lock_holds_across_threads(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", locked_increment, 200, 32);
    bench->launch.threads = 4;
    bench->launch.work_limit = 0;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[1], 200 * 32);
}

static void a_block_can_wait_for_the_last_one(void **state)
{
    rig *bench = *state;
    rig_load(bench, "",
             "red.add.u32 [%base], 1; wait: ld.volatile.u32 %r0, [%base]; setp.lt.u32 %p0, %r0, 6400; @%p0 bra wait;"
             "st.u32 [%own+4], %r0;",
             100, 64);
    bench->launch.block_count = 1;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->outcome.next_block, 100);
    for (uint32_t i = 1; i <= 6400; i++)
        assert_int_equal(bench->words[i], 6400);
}

static void blocks_on_several_threads_can_wait_for_earlier_and_later_ones(void **state)
{
    rig *bench = *state;
    rig_load(bench, "",
             "setp.eq.u32 %p0, %i, 0; mov.u32 %r0, 0; @%p0 bra publish;"
             "look_back: ld.acquire.gpu.u32 %r0, [%own]; setp.eq.u32 %p0, %r0, 0; @%p0 bra look_back;"
             "publish: add.u32 %r0, %r0, 1; st.release.gpu.u32 [%own+4], %r0;"
             "wait: ld.volatile.u32 %r1, [%base+8000]; setp.eq.u32 %p0, %r1, 0; @%p0 bra wait;",
             2000, 1);
    bench->launch.threads = 3;
    bench->launch.work_limit = 0;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[2000], 2000);
}

static void threads_take_turns_in_the_serial_schedule(void **state)
{
    rig *bench = *state;
    const char *racy = "ld.u32 %r0, [%base]; add.u32 %r0, %r0, 1; st.u32 [%base], %r0; st.u32 [%own+4], %r0;"
                       "shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1; st.u32 [%own+1024], %r1;";
    rig_load(bench, "", racy, 2, 64);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[0], 4); // one update a warp survives

    bench->words[0] = 0;
    bench->launch.schedule = SB_SCHEDULE_THREADS;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t i = 0; i < 128; i++) {
        assert_int_equal(bench->words[i + 1], i + 1);
        assert_int_equal(bench->words[i + 256], (i ^ 1) + 1);
    }
}

static void shuffles_in_two_branches_exchange_values(void **state)
{
    rig *bench = *state;
    rig_load(bench, "",
             "add.u32 %r0, %t, 100; add.u32 %r1, %t, 200; setp.lt.u32 %p0, %t, 16; @%p0 bra low;"
             "shfl.sync.bfly.b32 %r2, %r1, 16, 31, -1; bra done;"
             "low: shfl.sync.bfly.b32 %r2, %r0, 16, 31, -1; done: st.u32 [%own], %r2;",
             1, 32);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t t = 0; t < 32; t++)
        assert_int_equal(bench->words[t], t < 16 ? t + 216 : t + 84);
}

static void a_barrier_does_not_wait_for_threads_that_left(void **state)
{
    rig *bench = *state;
    rig_load(
        bench, ".shared .align 4 .b32 stage[128];",
        "setp.ge.u32 %p0, %t, 70; @%p0 ret; mov.u32 %r0, stage; mad.lo.u32 %r1, %t, 4, %r0; st.shared.u32 [%r1], %i;"
        "bar.sync 0; mad.lo.s32 %r1, %t, -4, %r0; ld.shared.u32 %r2, [%r1+276]; st.u32 [%own], %r2;",
        2, 128);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t t = 0; t < 70; t++)
        assert_int_equal(bench->words[128 + t], 128 + 69 - t);
}

static void barriers_that_can_never_fill_end_the_launch(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", "shr.u32 %r0, %t, 5; bar.sync %r0;", 1, 64);
    assert_int_equal(rig_run(bench), SB_DEADLOCK);
    assert_int_equal(bench->outcome.step->form.op, SB_OP_BAR);
}

static const char triangle[] = ".func (.reg .b32 %sum) triangle(.reg .b32 %n) { .reg .pred %stop; .reg .b32 %less;"
                               "mov.u32 %sum, 0; setp.eq.u32 %stop, %n, 0; @%stop ret; sub.u32 %less, %n, 1;"
                               "call (%sum), triangle, (%less); add.u32 %sum, %sum, %n; ret; }";

static void lanes_recurse_to_different_depths(void **state)
{
    rig *bench = *state;
    rig_load(bench, triangle, "call (%r0), triangle, (%t); st.u32 [%own], %r0;", 1, 64);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t t = 0; t < 64; t++)
        assert_int_equal(bench->words[t], t * (t + 1) / 2);
}

static void endless_recursion_overflows_the_kernels_stack_and_not_ours(void **state)
{
    rig *bench = *state;
    rig_load(bench, triangle, "call (%r0), triangle, (-1);", 1, 1);
    assert_int_equal(rig_run(bench), SB_STACK_OVERFLOW);
}

static void an_endless_kernel_says_where_it_was_interrupted(void **state)
{
    rig *bench = *state;
    sb_progress progress = {.interrupt = 1};
    rig_load(bench, "", "setp.ne.u32 %p0, %i, 77; @%p0 ret; again: bra again;", 4, 64);
    bench->launch.work_limit = 1 << 16;
    assert_int_equal(rig_run(bench), SB_INTERRUPTED);
    assert_int_equal(bench->outcome.block, 1);
    assert_int_equal(bench->outcome.thread, 13);
    bench->launch.progress = &progress;
    assert_int_equal(rig_run(bench), SB_INTERRUPTED);
    assert_in_range(bench->outcome.work, 1, 1 << 15);
}

static void atomics_from_many_threads_all_count(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", "red.add.u32 [%base], 1; red.add.f32 [%base+4], 0f3F800000; atom.max.u32 %r0, [%base+8], %i;",
             4000, 256);
    bench->launch.threads = 4;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[0], 1024000);
    assert_true(*(float *)&bench->words[1] == 1024000);
    assert_int_equal(bench->words[2], 1023999);
}

static void the_programs_rounding_mode_neither_matters_nor_changes(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", "cvt.rn.f32.u32 %r0, %t; div.rn.f32 %r0, %r0, 0f40400000; st.u32 [%own], %r0;", 1, 32);
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    sb_result_code status = rig_run(bench);
    int mode = fegetround(), raised = fetestexcept(FE_ALL_EXCEPT);
    fesetround(FE_TONEAREST);
    assert_int_equal(status, SB_SUCCESS);
    assert_int_equal(mode, FE_DOWNWARD);
    assert_int_equal(raised, 0);
    assert_int_equal(bench->words[1], 0x3eaaaaab);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)
    const struct CMUnitTest tests[] = {
        TEST(lanes_meet_again_after_a_loop_with_several_ways_round),
        TEST(a_diverged_lane_keeps_its_registers),
        TEST(a_lock_passes_between_the_lanes_of_a_warp),
        TEST(a_lock_passes_on_when_its_loop_makes_calls),
        TEST(a_lock_holds_across_threads),
        TEST(no_addition_is_lost_between_threads),
        TEST(a_thread_sees_its_own_additions),
        TEST(a_block_can_wait_for_the_last_one),
        TEST(blocks_on_several_threads_can_wait_for_earlier_and_later_ones),
        TEST(threads_take_turns_in_the_serial_schedule),
        TEST(shuffles_in_two_branches_exchange_values),
        TEST(a_barrier_does_not_wait_for_threads_that_left),
        TEST(barriers_that_can_never_fill_end_the_launch),
        TEST(lanes_recurse_to_different_depths),
        TEST(endless_recursion_overflows_the_kernels_stack_and_not_ours),
        TEST(an_endless_kernel_says_where_it_was_interrupted),
        TEST(atomics_from_many_threads_all_count),
        TEST(the_programs_rounding_mode_neither_matters_nor_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
