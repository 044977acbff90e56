#include "reference.h"
#include "unit.h"

#include <float.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

enum { MOST = 200 };

static void totals_are_rounded_once_however_they_are_split(void **state)
{
    (void)state;
    for (int trial = 0; trial < 3000; trial++) {
        double x[MOST], y[MOST];
        int count = (int)(draw() % (trial % 5 ? 8 : MOST));
        bool is_dot = draw() % 3 == 0;
        draw_terms(x, count, trial, draw() % 2 ? SB_FLOAT : SB_DOUBLE);
        draw_terms(y, count, (int)(draw() % KINDS_OF_TERMS), SB_DOUBLE);
        sb_accumulator whole = {0}, parts[3] = {0};
        for (int i = 0, back = count - 1; i < count; i++, back--) {
            if (is_dot) {
                sb_accumulator_add_product(&whole, x[i], y[i]);
                sb_accumulator_atomic_add_product(&parts[draw() % 3], y[back], x[back]);
            } else {
                sb_accumulator_add(&whole, x[i]);
                sb_accumulator_atomic_add(&parts[draw() % 3], x[back]);
            }
        }
        assert_same_bits(sb_accumulator_round(&whole), reference_total(x, is_dot ? y : NULL, count, SB_DOUBLE));
        assert_same_bits(sb_accumulator_roundf(&whole), reference_total(x, is_dot ? y : NULL, count, SB_FLOAT));

        sb_accumulator_merge(&parts[0], &parts[1]);
        sb_accumulator_atomic_merge(&parts[0], &parts[2]);
        unsigned char bytes[SB_ACCUMULATOR_BYTES], other_bytes[SB_ACCUMULATOR_BYTES];
        sb_accumulator_save(&whole, bytes);
        sb_accumulator_save(&parts[0], other_bytes);
        assert_memory_equal(bytes, other_bytes, sizeof bytes);
        assert_int_equal(sb_accumulator_load(&parts[1], bytes, sizeof bytes), SB_OK);
        assert_same_bits(sb_accumulator_round(&parts[1]), sb_accumulator_round(&whole));
    }
}

static void only_the_total_overflows(void **state)
{
    (void)state;
    sb_accumulator total = {0};
    sb_accumulator_add_product(&total, DBL_MAX, DBL_MAX);
    sb_accumulator_add(&total, DBL_MAX);
    assert_same_bits(sb_accumulator_round(&total), INFINITY);
    sb_accumulator_add_product(&total, -DBL_MAX, DBL_MAX);
    sb_accumulator_add(&total, 0x1p970);
    assert_same_bits(sb_accumulator_round(&total), INFINITY);
    sb_accumulator_add_product(&total, 0x1p-1074, -0x1p-1074);
    assert_same_bits(sb_accumulator_round(&total), DBL_MAX);
}

static void doubling_carries_until_it_is_out_of_range(void **state)
{
    (void)state;
    sb_accumulator total = {0};
    sb_accumulator_add(&total, -0x1.23456789abcdfp-1000);
    for (int i = 0; i < 2000; i++)
        sb_accumulator_merge(&total, &total);
    assert_same_bits(sb_accumulator_round(&total), -0x1.23456789abcdfp1000);
    for (int i = 0; i < 1200; i++)
        sb_accumulator_merge(&total, &total);
    assert_true(sb_accumulator_out_of_range(&total));
    assert_true(isnan(sb_accumulator_round(&total)));
}

static void a_compact_holds_every_float(void **state)
{
    (void)state;
    for (int trial = 0; trial < 600; trial++) {
        double x[MOST];
        int count = (int)(draw() % MOST);
        draw_terms(x, count, trial, SB_FLOAT);
        sb_compact compact = {0};
        for (int i = 0; i < count; i++)
            sb_compact_add(&compact, x[i]);
        sb_accumulator full = {0};
        sb_accumulator_merge_compact(&full, &compact);
        assert_same_bits(sb_compact_roundf(&compact), reference_total(x, NULL, count, SB_FLOAT));
        assert_same_bits(sb_accumulator_round(&full), reference_total(x, NULL, count, SB_DOUBLE));
    }
}

static void a_compact_reports_what_it_cannot_hold(void **state)
{
    (void)state;
    const double inside[] = {0x1p-208, -0x1.fffffffffffffp-156, 0x1.fffffffffffffp127};
    const double outside[] = {0x1p-209, 0x1.0000000000001p-157, -0x1p128, 0x1p-1074, DBL_MAX};
    for (size_t i = 0; i < sizeof inside / sizeof *inside; i++) {
        sb_compact total = {0};
        sb_compact_add(&total, inside[i]);
        assert_same_bits(sb_compact_round(&total), inside[i]);
    }
    for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
        sb_compact totals[2] = {0};
        sb_compact_add(&totals[1], outside[i]);
        assert_true(sb_compact_out_of_range(&totals[1]) && isnan(sb_compact_round(&totals[1])));
        double out[2] = {7, 7};
        sb_array to = sb_vector(out, SB_DOUBLE, 2), from = sb_vector(totals, SB_COMPACT, 2);
        assert_int_equal(sb_round_totals(&to, &from), SB_OUT_OF_RANGE);
        assert_non_null(strstr(sb_last_error(), "total 1 "));
        assert_true(out[0] == 7);
    }
}

enum { THREADS = 4, EACH = 50000 };
static double shared_terms[THREADS][EACH];
static sb_compact shared_total;

static void *add_share(void *terms)
{
    for (int i = 0; i < EACH; i++)
        sb_compact_atomic_add(&shared_total, ((const double *)terms)[i]);
    return NULL;
}

static void threads_lose_no_carry(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        for (int i = 0; i < EACH; i++)
            shared_terms[t][i] = copysign(draw_between(50, 51), t % 3 - 1);
    for (int t = 0; t < THREADS; t++)
        assert_int_equal(pthread_create(&threads[t], NULL, add_share, shared_terms[t]), 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    assert_same_bits(sb_compact_round(&shared_total),
                     reference_total((const double *)shared_terms, NULL, THREADS * EACH, SB_DOUBLE));
}

// By the format's description: -1.5 is -3 * 2^2183 units, in two's complement.
static void format_1_is_written_and_read(void **state)
{
    (void)state;
    unsigned char stored[SB_ACCUMULATOR_BYTES] = {'S', 'B', 'A', 'C', 1, SB_SAW_OTHER}, saved[SB_ACCUMULATOR_BYTES];
    memset(stored + 8 + 273, 0xff, 273);
    stored[8 + 272] = 0x80;
    stored[8 + 273] = 0xfe;
    sb_accumulator total = {0}, loaded = {0};
    sb_accumulator_add(&total, -1.5);
    sb_accumulator_save(&total, saved);
    assert_memory_equal(saved, stored, sizeof stored);
    assert_int_equal(sb_accumulator_load(&loaded, stored, sizeof stored), SB_OK);
    assert_same_bits(sb_accumulator_round(&loaded), -1.5);

    assert_int_equal(sb_accumulator_load(&loaded, stored, sizeof stored - 1), SB_WRONG_VALUE);
    const int damaged[] = {0, 4, 5, 6, SB_ACCUMULATOR_BYTES - 1};
    for (size_t i = 0; i < sizeof damaged / sizeof *damaged; i++) {
        stored[damaged[i]] ^= 0x40;
        assert_int_equal(sb_accumulator_load(&loaded, stored, sizeof stored), SB_WRONG_VALUE);
        stored[damaged[i]] ^= 0x40;
    }
    assert_same_bits(sb_accumulator_round(&loaded), -1.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_rounded_once_however_they_are_split),
        cmocka_unit_test(only_the_total_overflows),
        cmocka_unit_test(doubling_carries_until_it_is_out_of_range),
        cmocka_unit_test(a_compact_holds_every_float),
        cmocka_unit_test(a_compact_reports_what_it_cannot_hold),
        cmocka_unit_test(threads_lose_no_carry),
        cmocka_unit_test(format_1_is_written_and_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
