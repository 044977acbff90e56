#include "base/files.h"
#include "comparison/pair_reader.h"
#include "comparison/pair_writer.h"
#include "unit.h"

static sb_arena arena;
static sb_pair_writer writer;

static int set_up(void **state)
{
    (void)state;
    writer = (sb_pair_writer){sb_private_folder(&arena)};
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    sb_pair_writer_close(&writer);
    sb_remove_folder(writer.folder);
    sb_arena_free(&arena);
    return 0;
}

static void hold(uint64_t count, const double *gpu, const double *cpu, sb_judgement judgement)
{
    sb_pair pair = {
        {"a.py", 3},    "g",        NULL,      .judgement = judgement, .dimensions = count > 1, .shape = {count},
        .count = count, .gpu = gpu, .cpu = cpu};
    assert_true(sb_pair_write(&writer, &pair));
}

static void a_place_keeps_the_first_that_differs_the_worst_and_the_last(void **state)
{
    (void)state;
    const double values[] = {1, 2, 3, 9, 5, 4};
    for (size_t i = 0; i < SB_COUNT(values); i++)
        hold(2, (double[]){1, values[i]}, (double[]){1, 1}, SB_JUDGEMENT_NONE);
    sb_kept_pairs pairs = sb_read_pairs(&arena, writer.folder);
    assert_int_equal(pairs.count, 3);
    for (int i = 0; i < 3; i++)
        assert_true(pairs.items[i].pair.gpu[1] == ((double[]){2, 9, 4})[i]);
    assert_string_equal(pairs.items->pair.place.file, "a.py");
    assert_string_equal(pairs.items->pair.gpu_name, "g");
    assert_null(pairs.items->pair.cpu_name);
}

static void a_later_test_judges_the_earlier_pair(void **state)
{
    (void)state;
    hold(2, (double[]){1, 2}, (double[]){1, 3}, SB_JUDGEMENT_NONE);
    hold(2, (double[]){1, 2}, (double[]){1, 3}, SB_JUDGEMENT_ACCEPTED);
    sb_kept_pairs pairs = sb_read_pairs(&arena, writer.folder);
    assert_int_equal(pairs.count, 1);
    assert_int_equal(pairs.items->pair.judgement, SB_JUDGEMENT_ACCEPTED);
}

static void scalars_are_gathered_and_a_test_of_the_largest_gap_covers_them_all(void **state)
{
    (void)state;
    for (int i = 0; i < 1000; i++)
        hold(1, &(double){i}, &(double){i + (i == 400 ? 0.5 : 0.25)}, SB_JUDGEMENT_NONE);
    assert_int_equal(sb_read_pairs(&arena, writer.folder).items->pair.judgement, SB_JUDGEMENT_NONE);
    hold(1, &(double){400}, &(double){400.5}, SB_JUDGEMENT_ACCEPTED);
    sb_kept_pair *kept = sb_read_pairs(&arena, writer.folder).items;
    assert_int_equal(kept->pair.count, 1000);
    assert_int_equal(kept->differing, 1000);
    assert_int_equal(kept->pair.judgement, SB_JUDGEMENT_ACCEPTED);
}

static void a_very_large_array_keeps_its_one_wrong_element(void **state)
{
    (void)state;
    enum { COUNT = 2200001, WRONG = 1234567 };
    double *gpu = SB_NEW(&arena, double, COUNT), *cpu = SB_NEW(&arena, double, COUNT);
    gpu[WRONG] = 1;
    hold(COUNT, gpu, cpu, SB_JUDGEMENT_NONE);
    sb_kept_pair *kept = sb_read_pairs(&arena, writer.folder).items;
    assert_int_equal(kept->count, COUNT);
    assert_true(kept->pair.count < COUNT);
    uint64_t found = 0;
    for (uint64_t i = 0; i < kept->pair.count; i++)
        found += kept->pair.gpu[i] == 1 ? kept->indices[i] : 0;
    assert_int_equal(found, WRONG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_place_keeps_the_first_that_differs_the_worst_and_the_last, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_later_test_judges_the_earlier_pair, set_up, tear_down),
        cmocka_unit_test_setup_teardown(scalars_are_gathered_and_a_test_of_the_largest_gap_covers_them_all, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_very_large_array_keeps_its_one_wrong_element, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
