// The checks for faults, all together, give the same report on several threads as on one.
#include "analysis/checks.h"
#include "analysis/faults/races/races.h"
#include "base/hash.h"
#include "engine/rig.h"

#include <stdlib.h>

enum { BLOCKS = 500, THREADS = 64, SEVERAL = 3, MOST_OBSERVERS = 32, MOST_LAUNCHES = 3 };

typedef enum fate { DECLINED, DISCARDED, MERGED } fate;

typedef struct scenario {
    const char *bodies[MOST_LAUNCHES]; // each is launched on a stream of its own, if `has_streams`
    fate fate;                         // of the last launch's forks
    const char *phrase;                // in the report; NULL for one without findings
    size_t uploaded;                   // bytes at the start of the buffer, which the host has written
    bool has_streams;
} scenario;

typedef struct program_run {
    rig *bench;
    const scenario *scenario;
    unsigned threads;
    sb_observer witness;
    fate fate;
    uint64_t digest; // of the footprints, and of which bytes are written
    char *report;
} program_run;

// The engine forks the observers in order, and the witness is the last.
static sb_observer *fork_witness(void *self, sb_arena *arena)
{
    ((program_run *)self)->fate = DISCARDED;
    return SB_NEW(arena, sb_observer, 1);
}

static void merge_witness(void *self, void *fork)
{
    (void)fork;
    ((program_run *)self)->fate = MERGED;
}

static void digest_footprints(program_run *run, sb_marks *marks)
{
    const sb_footprint *footprints = sb_marks_footprints(marks);
    for (uint32_t i = 0; i < marks->regions.count; i++)
        for (unsigned kind = 0; kind < SB_COUNT(footprints->spans); kind++)
            SB_EACH (span, footprints[i].spans[kind])
                run->digest = sb_hash(run->digest + kind, span, sizeof *span);
}

static void check_launch(program_run *run, sb_faults *faults, unsigned index)
{
    rig *bench = run->bench;
    rig_load_long(bench, ".shared .align 8 .b8 tile[512];", run->scenario->bodies[index], BLOCKS, THREADS);
    sb_launch launch = bench->launch;
    sb_launch_info info = {&launch, "kernel", .timeline = run->scenario->has_streams ? 2 + index : SB_HOST_TIMELINE,
                           .number = index + 1};
    info.arrays = bench->buffer->parts;
    info.array_count = bench->buffer->part_count;
    sb_observer *observers[MOST_OBSERVERS], *const *checks = sb_faults_begin(faults, &info, &launch.observer_count);
    unsigned races = 0;
    for (unsigned i = 0; i < launch.observer_count; i++) {
        observers[i] = checks[i];
        races = checks[i]->fence ? i : races; // only the race check watches fences
    }
    observers[launch.observer_count++] = &run->witness;
    launch.observers = observers;
    launch.threads = run->threads;
    launch.enough_work = UINT64_MAX;
    run->fate = DECLINED;
    assert_int_equal(sb_run(&launch, &bench->outcome), SB_SUCCESS);
    digest_footprints(run, &((sb_races *)checks[races]->self)->marks);
    sb_faults_end(faults, &bench->outcome);
    const uint8_t *written = sb_faults_written(faults, &bench->arena, bench->buffer);
    run->digest = sb_hash(run->digest, written, written ? bench->buffer->size / 8 : 0);
}

static void run_program(void *context)
{
    program_run *run = context;
    const sb_allocation *buffer = run->bench->buffer;
    memset(buffer->bytes, 0, buffer->size);
    run->witness = (sb_observer){run, .fork = fork_witness, .merge = merge_witness};
    sb_report *report = sb_report_new();
    sb_faults *faults = sb_faults_new(report);
    sb_transfer upload = {buffer, .size = run->scenario->uploaded};
    sb_transfer download = {NULL, buffer, .size = (size_t)BLOCKS * THREADS * sizeof(uint32_t)};
    download.size = upload.size > download.size ? upload.size : download.size;
    sb_faults_notify(faults, &(sb_host_event){SB_HOST_ALLOCATE, buffer});
    if (upload.size)
        sb_faults_notify(faults, &(sb_host_event){SB_HOST_TRANSFER, .transfer = &upload});
    for (unsigned i = 0; i < MOST_LAUNCHES && run->scenario->bodies[i]; i++)
        check_launch(run, faults, i);
    if (!run->scenario->has_streams)
        sb_faults_notify(faults, &(sb_host_event){SB_HOST_TRANSFER, .transfer = &download});
    sb_faults_notify(faults, &(sb_host_event){SB_HOST_EXIT});
    json_t *json = sb_report_json(report);
    run->report = json_dumps(json, JSON_SORT_KEYS);
    json_decref(json);
    sb_faults_delete(faults);
    sb_report_free(report);
}

static void compare(rig *bench, const scenario *scenarios, size_t count)
{
    for (const scenario *next = scenarios; next < scenarios + count; next++) {
        program_run one = {bench, next, 1}, several = {bench, next, SEVERAL};
        assert_int_equal(sb_protect(run_program, &one, NULL), SB_SUCCESS);
        assert_int_equal(sb_protect(run_program, &several, NULL), SB_SUCCESS);
        assert_string_equal(one.report, several.report);
        if (one.digest != several.digest || several.fate != next->fate ||
            !strstr(one.report, next->phrase ?: "\"findings\": []"))
            fail_msg("%s\nfate %d, digests %s: %s", next->bodies[0], several.fate,
                     one.digest == several.digest ? "agree" : "differ", one.report);
        free(one.report);
        free(several.report);
    }
}

#define STORE "st.global.u32 [%own], %r0;"
#define TILE "mov.u32 %r2, tile; mad.lo.u32 %r3, %t, 4, %r2; xor.b32 %r4, %r3, 128; st.shared.u32 [%r3], %r0;"
#define LATE "setp.gt.u32 %p0, %block, 400;"

enum { ALL = RIG_WORDS * sizeof(uint32_t) };

static void forks_of_correct_kernels_are_merged(void **state)
{
    static const scenario scenarios[] = {
        {{STORE "ld.global.u32 %r1, [%own]; st.global.u32 [%own], %r1;"}, MERGED},
        {{TILE "bar.sync 0; ld.shared.u32 %r0, [%r4];" STORE}, MERGED},
        // Every block reads one word, the later ones by another instruction and at a finer grain.
        {{LATE "ld.global.u64 %d0, [%base+262136]; @%p0 ld.global.u8 %r1, [%base+262129];" STORE},
         MERGED,
         .uploaded = ALL},
        {{"mad.wide.u32 %d0, %block, 4, %base; red.global.add.u32 [%d0], 1;"}, MERGED, .uploaded = ALL},
        // The second launch reads words that are half the first's, and half its own.
        {{"st.global.u16 [%own], %r0;", "st.global.u16 [%own+2], %r0; ld.global.u32 %r0, [%own];" STORE}, MERGED},
    };
    compare(*state, scenarios, SB_COUNT(scenarios));
}

static void merged_forks_lead_to_the_same_findings(void **state)
{
    static const scenario scenarios[] = {
        {{LATE "mad.wide.u32 %d0, %block, 4, %base; @%p0 st.global.u32 [%d0], 7;"},
         MERGED,
         "thread 1 of block 401",
         ALL},
        {{"setp.ne.u32 %p0, %block, 333; @%p0 " STORE}, MERGED, "Nothing has written 64 of the 32000"},
        {{"setp.lt.u32 %p0, %i, 32100; @%p0 " STORE}, MERGED, "too few threads", ALL},
        {{STORE, LATE "@%p0 ld.global.u32 %r1, [%own];"}, MERGED, "two unordered streams", .has_streams = true},
    };
    compare(*state, scenarios, SB_COUNT(scenarios));
}

static void only_all_forks_together_show_which_packed_array_is_overrun(void **state)
{
    enum { FIRST = BLOCKS * THREADS * 4 };
    sb_allocation *buffer = ((rig *)*state)->buffer;
    buffer->parts = calloc(buffer->part_count = 2, sizeof *buffer->parts);
    buffer->parts[0] = (sb_array_view){"first", buffer->address, SB_TYPE_U32, 4, .extent = FIRST};
    buffer->parts[1] = (sb_array_view){"second", buffer->address + FIRST, SB_TYPE_U32, 4, .extent = ALL - FIRST};
    compare(*state, &(scenario){{"ld.global.u32 %r1, [%own+40000];"}, MERGED, "reads first[41999]", ALL}, 1);
}

static void one_thread_describes_races_and_undefined_values(void **state)
{
    static const scenario scenarios[] = {
        {{LATE TILE "@!%p0 bar.sync 0; ld.shared.u32 %r1, [%r4];" STORE}, DISCARDED, "of block 401"},
        {{"ld.global.u32 %r1, [%own+256];" STORE}, DISCARDED, "blocks read what other blocks write", ALL},
        // Only the first block and the last meet.
        {{"rem.u32 %r1, %i, 31999; mad.wide.u32 %own, %r1, 4, %base;" STORE}, DISCARDED, "thread 63 of block 499", ALL},
        {{"ld.global.u32 %r1, [%own]; add.u32 %r0, %r0, %r1;" STORE}, DISCARDED, "thread 40 of block 390", 100000},
        // The first launch leaves an undefined value, which the second uses.
        {{"ld.global.u32 %r0, [%own+131072];" STORE,
          "ld.global.u32 %r1, [%own]; setp.eq.u32 %p0, %r1, 1; @%p0 bra done;" STORE "done:"},
         DISCARDED,
         "decides a branch"},
        {{"setp.lt.u32 %p0, %t, 8; @%p0 bar.warp.sync 255;" STORE}, DECLINED},
    };
    compare(*state, scenarios, SB_COUNT(scenarios));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(forks_of_correct_kernels_are_merged),
        TEST(merged_forks_lead_to_the_same_findings),
        TEST(only_all_forks_together_show_which_packed_array_is_overrun),
        TEST(one_thread_describes_races_and_undefined_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
