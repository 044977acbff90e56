#include "frontend/binary/code.h"
#include "frontend/debug/stub.h"
#include "unit.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { PTX = 1, MACHINE_CODE = 2, PLAIN = 0, LZ4 = 0x2000, ZSTD = 0x8000, ENTRY_SIZE = 64 };

typedef struct container {
    char bytes[1024];
    size_t size;
} container;

static void put(char *at, uint64_t value, size_t size)
{
    memcpy(at, &value, size);
}

// Lays an entry out by the offsets that nvcc 13's own files show.
static void append(container *fatbin, int kind, int architecture, int packing, const char *text)
{
    if (!fatbin->size) {
        put(fatbin->bytes, 0x00100001ba55ed50, 8);
        fatbin->size = SB_FATBIN_HEADER_SIZE;
    }
    char *entry = fatbin->bytes + fatbin->size, *payload = entry + ENTRY_SIZE;
    size_t length = strlen(text) + 1, packed = length;
    if (packing == ZSTD)
        packed = ZSTD_compress(payload, 128, text, length, 1);
    else if (packing == LZ4)
        packed = (size_t)LZ4_compress_default(text, payload, (int)length, 128);
    else
        memcpy(payload, text, length);
    put(entry, (uint64_t)kind, 2);
    put(entry + 4, ENTRY_SIZE, 4);
    put(entry + 8, packed, 8);
    put(entry + 16, packed, 4);
    put(entry + 28, (uint64_t)architecture, 4);
    put(entry + 40, (uint64_t)packing, 8);
    put(entry + 56, length, 8);
    fatbin->size += ENTRY_SIZE + packed;
    put(fatbin->bytes + 8, fatbin->size - SB_FATBIN_HEADER_SIZE, 8);
}

static container for_three_cards(void)
{
    container fatbin = {0};
    append(&fatbin, PTX, 90, ZSTD, "for ninety");
    append(&fatbin, MACHINE_CODE, 86, PLAIN, "machine code");
    append(&fatbin, PTX, 80, LZ4, "for eighty");
    append(&fatbin, PTX, 100, PLAIN, "for a hundred");
    return fatbin;
}

typedef struct attempt {
    sb_code code;
    sb_bytes input;
} attempt;

static void add(void *context)
{
    attempt *job = context;
    sb_code_add(&job->code, job->input);
}

// Reads from a block of just that size, so that the sanitizers see any step past its end.
static sb_result_code read_for(int gpu, const char *bytes, size_t size, const char *expected)
{
    attempt job = {{gpu}, {memcpy(malloc(size), bytes, size), size}};
    sb_result_code status = sb_protect(add, &job, NULL);
    if (expected) {
        assert_int_equal(job.code.ptx.count, 1);
        assert_string_equal(job.code.ptx.items[0].bytes, expected);
    }
    free((void *)job.input.data);
    sb_arena_free(&job.code.arena);
    return status;
}

static void takes_the_newest_ptx_that_the_card_can_run_else_the_oldest(void **state)
{
    (void)state;
    container fatbin = for_three_cards();
    read_for(75, fatbin.bytes, fatbin.size, "for eighty");
    read_for(86, fatbin.bytes, fatbin.size, "for eighty");
    read_for(90, fatbin.bytes, fatbin.size, "for ninety");
    read_for(120, fatbin.bytes, fatbin.size, "for a hundred");
}

static void refuses_machine_code_alone(void **state)
{
    (void)state;
    container fatbin = {0};
    append(&fatbin, MACHINE_CODE, 90, PLAIN, "machine code");
    assert_int_equal(read_for(90, fatbin.bytes, fatbin.size, NULL), SB_UNSUPPORTED);
}

static void finds_every_truncation_and_survives_every_changed_byte(void **state)
{
    (void)state;
    container fatbin = for_three_cards();
    for (size_t size = 4; size < fatbin.size; size++)
        assert_int_equal(read_for(90, fatbin.bytes, size, NULL), SB_MALFORMED);
    for (size_t at = 0; at < fatbin.size; at++) {
        container changed = fatbin;
        changed.bytes[at] ^= (char)0xff;
        for (int gpu = 80; gpu <= 100; gpu += 10)
            assert_int_not_equal(read_for(gpu, changed.bytes, changed.size, NULL), SB_MEMORY_EXHAUSTED);
    }
}

static void round_trip(void *context)
{
    sb_code *first = context, *second = first + 1;
    static const char text[] = "one\n//samebits twin\nits twin\n//samebits ptx\ntwo";
    sb_code_add(first, (sb_bytes){text, sizeof text});
    sb_code_add_image(second, sb_code_bundle(first).data);
}

static void a_bundle_keeps_its_parts_apart(void **state)
{
    (void)state;
    sb_code codes[2] = {{90}, {90}};
    assert_int_equal(sb_protect(round_trip, codes, NULL), SB_SUCCESS);
    assert_int_equal(codes[1].ptx.count, 2);
    assert_int_equal(codes[1].reference.count, 1);
    assert_memory_equal(codes[1].ptx.items[1].bytes, "two\n", codes[1].ptx.items[1].length);
    assert_memory_equal(codes[1].reference.items[0].bytes, "its twin\n\n", codes[1].reference.items[0].length);
    sb_arena_free(&codes[0].arena);
    sb_arena_free(&codes[1].arena);
}

static void check_names(void *arena)
{
    static const char source[] =
        "__launch_bounds__(64, 2) rescale (Pair<int, float> *pairs, /* a, b) */ int rows[][4],\n"
        "    float *, // nameless, this one\n"
        "    const double *__restrict__ from = none(1, 2)) { rescale(other); }";
    assert_string_equal(sb_declared_name(arena, source, "rescale", 0), "pairs");
    assert_string_equal(sb_declared_name(arena, source, "rescale", 1), "rows");
    assert_null(sb_declared_name(arena, source, "rescale", 2));
    assert_string_equal(sb_declared_name(arena, source, "rescale", 3), "from");
    assert_null(sb_declared_name(arena, source, "rescale", 4));
    assert_null(sb_declared_name(arena, source, "scale", 0));
}

static void reads_parameter_names_from_a_declaration(void **state)
{
    (void)state;
    sb_arena arena = {0};
    assert_int_equal(sb_protect(check_names, &arena, NULL), SB_SUCCESS);
    sb_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_the_newest_ptx_that_the_card_can_run_else_the_oldest),
        cmocka_unit_test(refuses_machine_code_alone),
        cmocka_unit_test(finds_every_truncation_and_survives_every_changed_byte),
        cmocka_unit_test(a_bundle_keeps_its_parts_apart),
        cmocka_unit_test(reads_parameter_names_from_a_declaration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
