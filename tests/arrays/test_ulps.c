#include "arrays/distribution.h"
#include "arrays/ulps.h"
#include "unit.h"

static double ulps_in(const char *type, double a, double b)
{
    sb_ruler ruler = sb_ruler_for(sb_dtype_named(type), sb_dtype_named(type), (sb_tolerance){0});
    return sb_ulps_between(&ruler, a, b, fabs(a - b));
}

static void each_step_to_a_neighbour_is_one_ulp(void **state)
{
    (void)state;
    static const float starts[] = {-3 * FLT_TRUE_MIN, FLT_MIN - 2 * FLT_TRUE_MIN, 1 - FLT_EPSILON, -FLT_MAX};
    for (size_t i = 0; i < SB_COUNT(starts); i++) {
        float single = starts[i];
        double wide = starts[i];
        for (int steps = 1; steps < 8; steps++) {
            single = nextafterf(single, INFINITY);
            wide = nextafter(wide, INFINITY);
            assert_true(ulps_in("float32", starts[i], single) == steps);
            assert_true(ulps_in("float64", wide, starts[i]) == steps);
        }
    }
    assert_true(ulps_in("float16", 1, 2) == 1024);
    assert_true(ulps_in("bfloat16", 1, 2) == 128);
    assert_true(ulps_in("int32", -5, 2) == 7);
}

static void a_histogram_has_a_bin_for_each_power_of_two(void **state)
{
    (void)state;
    static const double differences[] = {0, 1, 2, 3, 4, 0x1p70};
    sb_histogram histogram = {0};
    for (size_t i = 0; i < SB_COUNT(differences); i++)
        sb_add_to_histogram(&histogram, i % SB_HISTOGRAM_LANES, differences[i], 1);
    static const uint64_t expected[SB_BINS] = {1, 2, 1, [SB_BINS - 1] = 1};
    for (int bin = 0; bin < SB_BINS; bin++)
        assert_int_equal(sb_bin_count(&histogram, bin), expected[bin]);
}

static void a_heat_map_is_the_same_in_either_order(void **state)
{
    (void)state;
    enum { DOWN = 128, ACROSS = 192, ROW = 7, COLUMN = 100 };
    for (int is_column_major = 0; is_column_major < 2; is_column_major++) {
        sb_heat_map map = {0};
        sb_plan_heat_map(&map, &(sb_layout){.is_column_major = is_column_major, 2, {DOWN, ACROSS}, DOWN * ACROSS});
        sb_add_to_heat_map(&map, is_column_major ? COLUMN * DOWN + ROW : ROW * ACROSS + COLUMN, 5);
        for (size_t cell = 0; cell < SB_COUNT(map.cells); cell++)
            assert_true(map.cells[cell] == (cell == ROW / 2 * SB_MAP_SIDE + COLUMN / 3 ? 5 : 0));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_to_a_neighbour_is_one_ulp),
        cmocka_unit_test(a_histogram_has_a_bin_for_each_power_of_two),
        cmocka_unit_test(a_heat_map_is_the_same_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
