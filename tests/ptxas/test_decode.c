// Machine instructions as ptxas 13.0 wrote them, each beside what nvdisasm says of it.
#include "unit.h"

#include "ptxas/sass/origins.h"

#include <string.h>

static sb_arena arena;

static sb_sass_instruction decoded(uint64_t low, uint64_t high, uint32_t address, int gpu)
{
    uint8_t bytes[SB_SASS_BYTES];
    memcpy(bytes, (uint64_t[]){low, high}, sizeof bytes);
    return sb_sass_decode(bytes, address / SB_SASS_BYTES, gpu);
}

static void finds_the_sources_in_every_layout(void **unused)
{
    (void)unused;
    enum { UR4 = SB_SASS_UNIFORM + 4, NUMBER = SB_SASS_CONSTANT };
    static const struct {
        uint64_t low, high;
        sb_sass_kind kind;
        unsigned result, width, sources[3];
    } listed[] = {
        {0x8000000011107221, 0, SB_SASS_ADD, 16, 1, {17, 0}},               // FADD R16, R17, -R0
        {0x8000000411047e21, 0x8000000, SB_SASS_ADD, 4, 1, {17, UR4}},      // FADD R4, R17, -UR4
        {0x000000000a0a7229, 0x80c, SB_SASS_ADD, 10, 2, {10, 12}},          // DADD R10, R10, -R12
        {0x80000004020c7c28, 0x8000000, SB_SASS_MULTIPLY, 12, 2, {2, UR4}}, // DMUL R12, R2, -UR4
        {0x3ff000000a0c742b, 0x102, SB_SASS_FMA, 12, 2, {10, 2, NUMBER}},   // DFMA R12, -R10, R2, 1
        {0x401000000602782b, 0x818, SB_SASS_FMA, 2, 2, {6, NUMBER, 24}},    // DFMA R2, R6, 4, -R24
        {0x0000000403117e23, 0x8000110, SB_SASS_FMA, 17, 1, {3, 16, UR4}},  // FFMA R17, -R3, R16, UR4
        {0x0000000400107c23, 0x80000ff, SB_SASS_MULTIPLY, 16, 1, {0, UR4}}, // FFMA R16, R0, UR4, RZ
        {0x000000ffff027224, 0x78e0010, SB_SASS_COPY, 2, 1, {16}},          // IMAD.MOV.U32 R2, RZ, RZ, R16
        {0x00000006220c7981, 0xc1e9d00, SB_SASS_LOAD, 12, 4},               // LDG.E.128 R12, [R34.64]
        {0x0000000400047310, 0x201800, SB_SASS_FUNCTION, 4, 2},             // F2F.F64.F32 R4, R4
        {0x0000820000067ab9, 0xa00, SB_SASS_COPY, SB_SASS_UNIFORM + 6, 2},  // ULDC.64 UR6, c[0x0][0x208]
        {0x0000000a10007986, 0xc101b06, SB_SASS_OTHER, 0, 0},               // STG.E.64 [R16.64], R10
    };
    for (size_t i = 0; i < SB_COUNT(listed); i++) {
        sb_sass_instruction made = decoded(listed[i].low, listed[i].high, 0, 90);
        assert_int_equal(made.kind, listed[i].kind);
        assert_int_equal(made.result, listed[i].result);
        assert_int_equal(made.width, listed[i].width);
        for (unsigned k = 0; k < made.source_count; k++)
            assert_int_equal(made.sources[k], listed[i].sources[k]);
    }
}

static void reads_the_branches_of_each_generation(void **unused)
{
    (void)unused;
    sb_sass_instruction older = decoded(0xffffff3000009947, 0x383ffff, 0x4a0, 75); // @!P1 BRA 0x3e0
    assert_int_equal(older.target * SB_SASS_BYTES, 0x3e0);
    assert_int_equal(older.guard, SB_SASS_NOT + 1);
    assert_true(older.may_pass);
    assert_int_equal(decoded(0xfffffffc00cc9947, 0x383ffff, 0x470, 100).target * SB_SASS_BYTES, 0x3b0);
    sb_sass_instruction always = decoded(0x0000000000107947, 0x3800000, 0xdd0, 100); // BRA 0xe20
    assert_int_equal(always.target * SB_SASS_BYTES, 0xe20);
    assert_false(always.may_pass);
}

static sb_sass_instruction adding(uint32_t line, uint8_t guard, uint16_t result, uint16_t source)
{
    return (sb_sass_instruction){SB_SASS_ADD,
                                 .may_pass = true,
                                 .guard = guard,
                                 .width = 1,
                                 .source_count = 2,
                                 .result = result,
                                 .sources = {source, source},
                                 .target = UINT32_MAX,
                                 .line = line};
}

static void trace_guarded_writers(void *unused)
{
    (void)unused;
    enum { ALWAYS = SB_SASS_ALWAYS, NOT_P0 = SB_SASS_NOT };
    sb_sass_instruction listed[] = {adding(1, ALWAYS, 4, 9), adding(2, 0, 4, 9),      adding(3, NOT_P0, 5, 4),
                                    adding(4, ALWAYS, 6, 4), adding(5, NOT_P0, 4, 9), adding(6, ALWAYS, 7, 4)};
    const sb_sass code = {listed, SB_COUNT(listed)};
    sb_sass_tracer *tracer = sb_sass_tracer_of(&arena, &code);
    static const struct {
        uint32_t reader, count, lines[2];
    } expected[] = {{2, 1, {1}}, {3, 2, {2, 1}}, {5, 2, {5, 2}}};
    for (size_t i = 0; i < SB_COUNT(expected); i++) {
        sb_origins found = sb_trace_source(tracer, expected[i].reader, 0);
        assert_int_equal(found.count, expected[i].count);
        for (uint32_t k = 0; k < found.count; k++)
            assert_int_equal(found.items[k], sb_origin_at(expected[i].lines[k], 0));
    }
}

static void sees_only_the_writers_that_a_guard_allows(void **unused)
{
    assert_int_equal(sb_protect(trace_guarded_writers, unused, NULL), SB_SUCCESS);
    sb_arena_free(&arena);
}

static void read_text(void *text)
{
    sb_sass_read(&arena, text, strlen(text), 90);
}

static void refuses_what_is_no_cubin(void **unused)
{
    (void)unused;
    assert_int_equal(sb_protect(read_text, "", NULL), SB_MALFORMED);
    assert_int_equal(sb_protect(read_text, "\177ELF\2\1\1 and nothing like a header after that", NULL), SB_MALFORMED);
    sb_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_sources_in_every_layout),
        cmocka_unit_test(reads_the_branches_of_each_generation),
        cmocka_unit_test(sees_only_the_writers_that_a_guard_allows),
        cmocka_unit_test(refuses_what_is_no_cubin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
