// A kernel reaches the device's memory and nothing else, by the vector path as by the general one.
#include "engine/rig.h"

#include <inttypes.h>

static void a_wild_pointer_never_reaches_the_host(void **state)
{
    rig *bench = *state;
    static uint32_t host = 7;
    // The first warps warm the vector path; then one lane aims at the host.
    const char *ways[] = {"st.u32 [%d0], 1", "st.global.u32 [%d0], 1", "red.add.u32 [%d0], 1",
                          "atom.exch.b32 %r0, [%d0], 1", "ld.u32 %r0, [%d0]; st.u32 [%base], %r0"};
    for (size_t i = 0; i < SB_COUNT(ways); i++) {
        char body[200];
        snprintf(body, sizeof body, "setp.eq.u32 %%p0, %%i, 200; selp.b64 %%d0, %" PRIuPTR ", %%own, %%p0; %s;",
                 (uintptr_t)&host, ways[i]);
        rig_load(bench, "", body, 4, 64);
        assert_int_equal(rig_run(bench), SB_ILLEGAL_ADDRESS);
        assert_int_equal(bench->outcome.block * 64 + bench->outcome.thread, 200);
        assert_int_equal(host, 7);
        assert_int_not_equal(bench->words[0], 7);
    }
}

static void count_invalid_access(void *count, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    (void)warp;
    *(unsigned *)count += invalid_access->nearest != NULL;
}

static void a_near_miss_reads_zero_and_stores_nothing(void **state)
{
    rig *bench = *state;
    rig_load(bench, "", "st.u32 [%own+20], 5; ld.u32 %r0, [%own+20]; st.u32 [%own], %r0;", RIG_WORDS / 256, 256);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t i = RIG_WORDS - 10; i < RIG_WORDS; i++)
        assert_int_equal(bench->words[i], i < RIG_WORDS - 5 ? 5 : 0);
    unsigned invalid_accesses = 0;
    sb_observer observer = {&invalid_accesses, .invalid_access = count_invalid_access}, *observers[] = {&observer};
    bench->launch.observers = observers;
    bench->launch.observer_count = 1;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(invalid_accesses, 10);
}

static void a_vector_access_must_be_aligned_as_a_whole(void **state)
{
    rig *bench = *state;
    rig_load(bench, "",
             "mad.wide.u32 %d0, %i, 16, %base; setp.eq.u32 %p0, %i, 99; @%p0 add.u64 %d0, %d0, 8; st.v4.u32 [%d0], "
             "{%i, %i, %i, %i};",
             2, 64);
    assert_int_equal(rig_run(bench), SB_MISALIGNED_ADDRESS);
    assert_int_equal(bench->outcome.thread, 35);
}

// Thread i copies from word (i * stride + skew) % 4096, if its bit of `mask` is set.
static void gather(rig *bench, const char *type, unsigned size, int stride, uint32_t mask)
{
    char body[400];
    snprintf(body, sizeof body,
             "and.b32 %%r0, %%t, 31; shr.u32 %%r0, %" PRIu32
             ", %%r0; and.b32 %%r0, %%r0, 1; setp.eq.u32 %%p0, %%r0, 0; @%%p0 ret;"
             "mad.lo.s32 %%r1, %%i, %d, 3; and.b32 %%r1, %%r1, 4095; mad.wide.u32 %%d0, %%r1, %u, %%base; ld.%s %%d1, "
             "[%%d0];"
             "mad.wide.u32 %%d2, %%i, 8, %%base; st.u64 [%%d2+65536], %%d1;",
             mask, stride, size, type);
    rig_load(bench, "", body, 4, 64);
    memset(bench->buffer->bytes + 65536, 0, 2048);
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    for (uint32_t i = 0; i < 256; i++) {
        int64_t expected = 0;
        const uint8_t *from = bench->buffer->bytes + (size_t)((i * (uint32_t)stride + 3) & 4095) * size;
        if (mask >> i % 32 & 1) {
            expected = *type == 's' && from[size - 1] & 0x80 ? -1 : 0;
            memcpy(&expected, from, size);
        }
        assert_memory_equal(bench->buffer->bytes + 65536 + (size_t)8 * i, &expected, 8);
    }
}

static void loads_agree_for_every_pattern_of_addresses_and_lanes(void **state)
{
    rig *bench = *state;
    const struct {
        const char *type;
        unsigned size;
    } types[] = {{"u8", 1}, {"s8", 1}, {"s16", 2}, {"u32", 4}, {"s32", 4}, {"u64", 8}};
    const int strides[] = {0, 1, -1, 2, 17};
    const uint32_t masks[] = {UINT32_MAX, 0xffff0000, 0xfffffffe, 0x12345678};
    for (uint32_t i = 0; i < 8192; i++)
        bench->words[i] = i * 2654435761U;
    for (size_t n = 0; n < 2 * SB_COUNT(types) * SB_COUNT(strides) * SB_COUNT(masks); n++) {
        size_t type = n / 2 % SB_COUNT(types), rest = n / 2 / SB_COUNT(types);
        bench->portable = n % 2;
        gather(bench, types[type].type, types[type].size, strides[rest % SB_COUNT(strides)],
               masks[rest / SB_COUNT(strides)]);
    }
}

static void a_replay_leaves_the_real_memory_alone_and_sees_its_own_stores(void **state)
{
    rig *bench = *state;
    sb_overlay overlay = {0};
    bench->words[0] = 40;
    rig_load(bench, "", "ld.u32 %r0, [%base]; add.u32 %r0, %r0, 1; st.u32 [%base], %r0;", 2, 32);
    bench->launch.overlay = &overlay;
    assert_int_equal(rig_run(bench), SB_SUCCESS);
    assert_int_equal(bench->words[0], 40);
    assert_int_equal(*(const uint32_t *)sb_overlay_read(&overlay, bench->buffer), 42);
    sb_overlay_clear(&overlay);
}

static void a_freed_address_is_remembered_and_not_given_out_again(void **state)
{
    sb_memory *memory = ((rig *)*state)->launch.memory;
    sb_allocation *first = sb_memory_allocate(memory, SB_MEMORY_DEVICE, 100, NULL);
    uint64_t address = first->address;
    assert_ptr_equal(sb_memory_find(memory, address + 99), first);
    assert_null(sb_memory_find(memory, address + 100));
    sb_memory_free(memory, first);
    assert_null(sb_memory_find(memory, address));
    assert_ptr_equal(sb_memory_nearest(memory, address - 4), first);
    for (int i = 0; i < 5000; i++) {
        sb_allocation *later = sb_memory_allocate(memory, SB_MEMORY_DEVICE, 100, NULL);
        assert_true(later->address > address);
        sb_memory_free(memory, later);
    }
    assert_null(sb_memory_at(memory, 4200)); // old records are reused
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_setup, rig_teardown)
    const struct CMUnitTest tests[] = {
        TEST(a_wild_pointer_never_reaches_the_host),
        TEST(a_near_miss_reads_zero_and_stores_nothing),
        TEST(a_vector_access_must_be_aligned_as_a_whole),
        TEST(loads_agree_for_every_pattern_of_addresses_and_lanes),
        TEST(a_replay_leaves_the_real_memory_alone_and_sees_its_own_stores),
        TEST(a_freed_address_is_remembered_and_not_given_out_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
