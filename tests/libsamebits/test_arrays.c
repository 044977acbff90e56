#include "reference.h"
#include "unit.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xmmintrin.h>

enum { MOST = 1 << 21 };
static double x[MOST], y[MOST], picked_x[MOST], picked_y[MOST];
static float x_floats[MOST], y_floats[MOST];

static void draw_both(int count, int kind, sb_element type)
{
    draw_terms(x, count, kind, type);
    draw_terms(y, count, draw() % 2 ? 0 : (int)(draw() % KINDS_OF_TERMS), type);
    for (int i = 0; type == SB_FLOAT && i < count; i++) {
        x_floats[i] = (float)x[i];
        y_floats[i] = (float)y[i];
    }
}

static sb_array vector_of(const double *which, sb_element type, int count)
{
    return sb_vector(type == SB_DOUBLE ? (const void *)which : which == x ? x_floats : y_floats, type, count);
}

static void sums_and_dots_are_rounded_once(void **state)
{
    (void)state;
    for (int trial = 0; trial < 1200; trial++) {
        int count = (int)(draw() % (trial % 5 ? 40 : trial % 25 ? 3500 : 30000));
        draw_both(count, trial, SB_DOUBLE);
        assert_same_bits(sb_sum(x, count), reference_total(x, NULL, count, SB_DOUBLE));
        assert_same_bits(sb_dot(x, y, count), reference_total(x, y, count, SB_DOUBLE));
        draw_both(count, trial, SB_FLOAT);
        assert_same_bits(sb_sumf(x_floats, count), reference_total(x, NULL, count, SB_FLOAT));
        assert_same_bits(sb_dotf(x_floats, y_floats, count), reference_total(x, y, count, SB_FLOAT));
    }
}

// The largest terms of each exponent, in a full block, leave the least room.
static void no_spread_of_exponents_loses_a_bit(void **state)
{
    (void)state;
    for (int spread = 0; spread < 330; spread++) {
        for (int i = 0; i < 2048; i++)
            x[i] = i < 1024 ? 0x1.fffffffffffffp0 : -0x1.fffffffffffffp0;
        x[0] = ldexp(0x1.0000000000001p0, -spread);
        x[1024] = ldexp(-1, -spread);
        assert_same_bits(sb_sum(x, 2048), ldexp(1, -spread - 52));
    }
}

static void many_terms_of_one_exponent_among_far_ones_all_count(void **state)
{
    (void)state;
    enum { COUNT = 50000 };
    for (int i = 0; i < COUNT; i++)
        x[i] = i % 100 ? draw_between(5, 5) : draw_between(-1074, -900);
    assert_same_bits(sb_sum(x, COUNT), reference_total(x, NULL, COUNT, SB_DOUBLE));
}

static void the_number_of_threads_does_not_matter(void **state)
{
    (void)state;
    draw_both(MOST, 9, SB_DOUBLE);
    double expected = reference_total(x, NULL, MOST, SB_DOUBLE);
    static double rows[3][MOST / 64];
    for (int threads = 1; threads <= 3; threads++) {
        sb_set_threads(threads);
        assert_same_bits(sb_sum(x, MOST), expected);
        sb_array matrix = sb_matrix(x, SB_DOUBLE, MOST / 64, 64);
        sb_array out = sb_matrix(rows[threads - 1], SB_DOUBLE, MOST / 64, 1);
        assert_int_equal(sb_sum_axes(&out, &matrix, NULL), SB_OK);
        assert_memory_equal(rows[threads - 1], rows[0], sizeof rows[0]);
        assert_same_bits(rows[threads - 1][MOST / 64 - 1], reference_total(x + MOST - 64, NULL, 64, SB_DOUBLE));
    }
    sb_set_threads(0);
}

static void the_floating_point_environment_neither_matters_nor_changes(void **state)
{
    (void)state;
    enum { FLUSHING = 0x8040 };
    for (int kind = 0; kind < KINDS_OF_TERMS; kind++) {
        draw_both(100, kind, SB_FLOAT);
        unsigned usual = _mm_getcsr();
        fesetround(FE_UPWARD);
        feclearexcept(FE_ALL_EXCEPT);
        _mm_setcsr(_mm_getcsr() | FLUSHING);
        unsigned before = _mm_getcsr();
        float total = sb_sumf(x_floats, 100);
        assert_int_equal(_mm_getcsr(), before);
        fesetround(FE_TONEAREST);
        _mm_setcsr(usual);
        assert_same_bits(total, reference_total(x, NULL, 100, SB_FLOAT));
    }
}

// Three axes in a random order in memory, some reversed, with gaps or repeated.
static sb_array draw_view(sb_array flat, const sb_int64 shape[3])
{
    sb_array view = {flat.data, flat.type, 3};
    sb_int64 step = flat.strides[0];
    for (int i = 0, first = (int)(draw() % 3); i < 3; i++) {
        int axis = (first + i) % 3;
        step *= draw() % 4 ? 1 : 2;
        view.shape[axis] = shape[axis];
        view.strides[axis] = draw() % 10 ? step : 0;
        if (draw() % 4 == 0 && shape[axis]) {
            view.data = (char *)view.data + view.strides[axis] * (shape[axis] - 1);
            view.strides[axis] *= -1;
        }
        step *= shape[axis] ? shape[axis] : 1;
    }
    return view;
}

static double element(const sb_array *view, const sb_int64 at[3])
{
    const char *place = view->data;
    for (int axis = 0; axis < 3; axis++)
        place += at[axis] * view->strides[axis];
    return view->type == SB_FLOAT ? *(const float *)place : *(const double *)place;
}

static void any_axes_of_any_view_are_totalled(void **state)
{
    (void)state;
    for (int trial = 0; trial < 300; trial++) {
        sb_int64 shape[3] = {(sb_int64)(draw() % 5), (sb_int64)(1 + draw() % 20), (sb_int64)(1 + draw() % 4)};
        shape[trial % 3] = trial % 7 ? shape[trial % 3] : 700;
        sb_element type = draw() % 2 ? SB_FLOAT : SB_DOUBLE;
        int size = (int)(shape[0] * shape[1] * shape[2]);
        draw_both(8 * size, trial, type);
        sb_array a = draw_view(vector_of(x, type, 1), shape), b = draw_view(vector_of(y, type, 1), shape);
        bool is_dot = draw() % 2;
        sb_array out = {NULL, SB_DOUBLE, 3};
        sb_int64 totals = 1;
        for (int axis = 0; axis < 3; axis++) {
            out.shape[axis] = draw() % 2 ? 1 : shape[axis];
            out.strides[axis] = totals * (sb_int64)sizeof(double);
            totals *= out.shape[axis];
        }
        out.data = calloc(totals + 1, sizeof(double));
        assert_int_equal(sb_sum_axes(&out, &a, is_dot ? &b : NULL), SB_OK);
        for (sb_int64 t = 0; t < totals; t++) {
            sb_int64 to[3] = {t % out.shape[0], t / out.shape[0] % out.shape[1], t / out.shape[0] / out.shape[1]};
            int count = (int)(size / totals);
            for (int i = 0; i < count; i++) {
                sb_int64 at[3], rest = i;
                for (int axis = 0; axis < 3; axis++) {
                    at[axis] = out.shape[axis] == 1 ? rest % shape[axis] : to[axis];
                    rest /= out.shape[axis] == 1 ? shape[axis] : 1;
                }
                picked_x[i] = element(&a, at);
                picked_y[i] = element(&b, at);
            }
            assert_same_bits(element(&out, to), reference_total(picked_x, is_dot ? picked_y : NULL, count, SB_DOUBLE));
        }
        free(out.data);
    }
}

static void segments_may_be_empty_or_long(void **state)
{
    (void)state;
    int offsets[] = {2, 2, 3, 40, 40, 3000};
    float totals[5] = {0};
    draw_both(3001, 7, SB_FLOAT);
    sb_array out = sb_vector(totals, SB_FLOAT, 5), a = vector_of(x, SB_FLOAT, 3001), b = vector_of(y, SB_FLOAT, 3001);
    sb_array bounds = sb_vector(offsets, SB_INT32, 6);
    assert_int_equal(sb_sum_segments(&out, &a, &b, &bounds), SB_OK);
    offsets[5] = 3002;
    assert_int_equal(sb_sum_segments(&out, &a, NULL, &bounds), SB_WRONG_INDEX);
    offsets[5] = 39;
    assert_int_equal(sb_sum_segments(&out, &a, NULL, &bounds), SB_WRONG_INDEX);
    offsets[5] = 3000;
    for (int i = 0; i < 5; i++)
        assert_same_bits(totals[i],
                         reference_total(x + offsets[i], y + offsets[i], offsets[i + 1] - offsets[i], SB_FLOAT));
}

static void several_totals_are_added_to_accumulators(void **state)
{
    (void)state;
    enum { COUNT = 2500 };
    draw_both(COUNT, 9, SB_DOUBLE);
    sb_accumulator totals[3] = {0};
    sb_array out = sb_vector(totals, SB_ACCUMULATOR, 3);
    for (int half = 0; half < COUNT; half += COUNT / 2) {
        sb_array a = sb_vector(x + half, SB_DOUBLE, COUNT / 2), b = sb_vector(y + half, SB_DOUBLE, COUNT / 2);
        assert_int_equal(sb_sum_several(&out, (const sb_array *[]){&a, &a, &b}, (const sb_array *[]){NULL, &b, &b}), 0);
    }
    double results[3] = {0};
    sb_array rounded = sb_vector(results, SB_DOUBLE, 3);
    assert_int_equal(sb_round_totals(&rounded, &out), SB_OK);
    assert_same_bits(results[0], reference_total(x, NULL, COUNT, SB_DOUBLE));
    assert_same_bits(results[1], reference_total(x, y, COUNT, SB_DOUBLE));
    assert_same_bits(results[2], reference_total(y, y, COUNT, SB_DOUBLE));
}

static void scattering_rounds_each_element_once(void **state)
{
    (void)state;
    enum { COUNT = 1500, ROWS = 1100, COLUMNS = 2 };
    static sb_int64 indices[COUNT];
    static double bins[ROWS * COLUMNS];
    sb_array out = sb_matrix(bins, SB_DOUBLE, ROWS, COLUMNS), index = sb_vector(indices, SB_INT64, COUNT);
    sb_array values = sb_matrix(x, SB_DOUBLE, COUNT, COLUMNS);
    for (int kind = 0; kind < KINDS_OF_TERMS; kind++) {
        draw_terms(x, COUNT * COLUMNS, kind, SB_DOUBLE);
        draw_terms(y, ROWS * COLUMNS, kind, SB_DOUBLE);
        memcpy(bins, y, sizeof bins);
        for (int i = 0; i < COUNT; i++)
            indices[i] = (sb_int64)(draw() % 2 ? draw() % ROWS : ROWS - 1 - draw() % 5);
        assert_int_equal(sb_scatter_add(&out, &index, &values), SB_OK);
        for (int bin = 0; bin < ROWS * COLUMNS; bin++) {
            int count = 0;
            picked_x[count++] = y[bin];
            for (int i = 0; i < COUNT; i++)
                if (indices[i] == bin / COLUMNS)
                    picked_x[count++] = x[i * COLUMNS + bin % COLUMNS];
            assert_same_bits(bins[bin], count == 1 ? y[bin] : reference_total(picked_x, NULL, count, SB_DOUBLE));
        }
    }
    memcpy(y, bins, sizeof bins);
    for (int bad = -1; bad <= ROWS; bad += ROWS + 1) {
        indices[COUNT - 1] = bad;
        assert_int_equal(sb_scatter_add(&out, &index, &values), SB_WRONG_INDEX);
        assert_non_null(strstr(sb_last_error(), "index[1499]"));
        assert_memory_equal(bins, y, sizeof bins);
    }
}

static void wrong_arguments_are_refused_in_words(void **state)
{
    (void)state;
    double result = 7;
    sb_array out = {&result, SB_DOUBLE}, a = sb_matrix(x, SB_DOUBLE, 2, 3), b = sb_matrix(y, SB_DOUBLE, 3, 2);
    assert_int_equal(sb_sum_axes(&out, &a, &b), SB_WRONG_SHAPE);
    assert_string_equal(sb_last_error(), "y has the shape (3, 2), but x has (2, 3)");
    b = sb_matrix(y, SB_FLOAT, 2, 3);
    assert_int_equal(sb_sum_axes(&out, &a, &b), SB_WRONG_TYPE);
    b = sb_vector(y, SB_INT32, 3);
    assert_int_equal(sb_sum_axes(&out, &b, NULL), SB_WRONG_TYPE);
    b = sb_vector((char *)y + 1, SB_DOUBLE, 3);
    assert_int_equal(sb_sum_axes(&out, &b, NULL), SB_WRONG_VALUE);
    b = sb_vector(NULL, SB_DOUBLE, 3);
    assert_int_equal(sb_sum_axes(&out, &b, NULL), SB_WRONG_VALUE);
    b.rank = SB_MOST_AXES + 1;
    assert_int_equal(sb_sum_axes(&out, &b, NULL), SB_WRONG_SHAPE);
    out = sb_vector(&result, SB_DOUBLE, 1);
    assert_int_equal(sb_sum_axes(&out, &a, NULL), SB_WRONG_SHAPE);
    assert_true(result == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_dots_are_rounded_once),
        cmocka_unit_test(no_spread_of_exponents_loses_a_bit),
        cmocka_unit_test(many_terms_of_one_exponent_among_far_ones_all_count),
        cmocka_unit_test(the_number_of_threads_does_not_matter),
        cmocka_unit_test(the_floating_point_environment_neither_matters_nor_changes),
        cmocka_unit_test(any_axes_of_any_view_are_totalled),
        cmocka_unit_test(segments_may_be_empty_or_long),
        cmocka_unit_test(several_totals_are_added_to_accumulators),
        cmocka_unit_test(scattering_rounds_each_element_once),
        cmocka_unit_test(wrong_arguments_are_refused_in_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
