// The math functions on the host, against MPFR.
#include "../../libsamebits/src/math_versions.h"
#include "math_oracle.h"
#include "unit.h"

#include <errno.h>
#include <pmmintrin.h>

#define EACH_FUNCTION(function, single)                                                                                \
    for (int function = 0; function < FUNCTION_COUNT; function++)                                                      \
        for (int single = 0; single < 2; single++)

static sb_uint64 evaluate_without_fma(sample s)
{
#define EVALUATE_WITHOUT_FMA(name, count) EVALUATE_CASE(name, count, _without_fma)
    switch (s.function) {
        SB_MATH_FUNCTIONS(EVALUATE_WITHOUT_FMA)
    }
    return 0;
}

// As in a program that was linked with -ffast-math. The arguments are narrowed before the mode changes.
static sb_uint64 evaluate_flushing(sample s)
{
    volatile struct {
        double first, second;
    } doubles = {s.first, s.second};
    volatile struct {
        float first, second;
    } floats = {sb_narrow(s.first), sb_narrow(s.second)};
    volatile sb_uint64 result = 0;
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#define EVALUATE_FLUSHING(name, count)                                                                                 \
    if (s.function == FUNCTION_##name)                                                                                 \
        result = s.single ? sb_to_bitsf(sb_##name##f(DOUBLES_##count(floats)))                                         \
                          : sb_to_bits(sb_##name(DOUBLES_##count(doubles)));
    SB_MATH_FUNCTIONS(EVALUATE_FLUSHING)
    _mm_setcsr(mode);
    return result;
}

static void expect(sample s, const char *how, sb_uint64 found, sb_uint64 wanted)
{
    if (found == wanted)
        return;
    print_sample(stderr, s);
    fail_msg(" gives %llx %s, not %llx", found, how, wanted);
}

static void check(sample s)
{
    sb_uint64 wanted = expected(s);
    expect(s, "as loaded", evaluate(s), wanted);
    expect(s, "without FMA", evaluate_without_fma(s), wanted);
    expect(s, "when subnormals are flushed", evaluate_flushing(s), wanted);
}

static void special_values_give_what_c_specifies(void **state)
{
    (void)state;
    EACH_FUNCTION (function, single)
        for (int i = 0; i < special_samples(function); i++)
            check(special_sample(function, single, i));
}

static void arguments_of_every_range_are_rounded_correctly(void **state)
{
    (void)state;
    sb_uint64 seed = 1;
    EACH_FUNCTION (function, single)
        for (int i = 0; i < 30000; i++)
            check(random_sample(function, single, &seed));
}

static void hard_cases_are_rounded_correctly(void **state)
{
    (void)state;
    FILE *file = fopen("math_hard_cases.txt", "r");
    assert_non_null(file);
    int unsettled[FUNCTION_COUNT] = {0}, scale;
    for (sample s; read_sample(file, &s);) {
        check(s);
        sb_scaled second;
        sb_wide last;
        unsettled[s.function] += later_stages(s, &second, &last, &scale) && sb_settle(second, s.single) == SB_UNSETTLED;
    }
    fclose(file);
    for (int function = 0; function < FUNCTION_COUNT; function++)
        assert_true(unsettled[function] > 0);
}

static void exact_results_are_exact(void **state)
{
    (void)state;
    for (int n = -1074; n < 1024; n++) {
        assert_true(sb_exp2(n) == ldexp(1, n));
        assert_true(sb_pow(0.5, -n) == ldexp(1, n));
        assert_true(sb_log2(ldexp(1, n)) == n);
    }
    double power = 1;
    for (int n = 0; n <= 22; n++) {
        assert_true(sb_log10(power) == n);
        assert_true(sb_pow(10, n) == power);
        power *= 10;
    }
}

// root^n has 25 or 54 bits for some roots, or is a midpoint of subnormal numbers at some scales.
static void powers_that_are_midpoints_round_to_even(void **state)
{
    (void)state;
    for (int single = 0; single < 2; single++)
        for (int n = 2; n <= 35; n++)
            for (int halvings = 0; halvings <= 5; halvings++) {
                double top = floor(exp2((single ? 25.0 : 54.0) / n)), y = ldexp(n, -halvings);
                int least = (single ? -150 : -1075) / n;
                for (int i = 0; i < 6 && i < top; i++) {
                    double root = i < 3 ? top - i : 2 * i - 5;
                    for (int scale = least - 2; scale <= 0; scale += scale == least ? -least : 1) {
                        double x = ldexp(pow(root, 1 << halvings), scale * (1 << halvings));
                        check(make_sample(FUNCTION_pow, single, x, y));
                        check(make_sample(FUNCTION_pow, single, -x, y));
                        check(make_sample(FUNCTION_pow, single, x, -y));
                    }
                }
            }
}

static void a_tiny_angle_is_just_below_its_ratio(void **state)
{
    (void)state;
    for (int single = 0; single < 2; single++)
        for (int y = 1; y < 40; y++)
            for (int x = 1; x < 40; x++)
                check(make_sample(FUNCTION_atan2, single, ldexp(y, single ? -100 : -600), ldexp(x, single ? 49 : 474)));
}

static void each_stage_keeps_within_its_bound(void **state)
{
    (void)state;
    sb_uint64 seed = 2;
    EACH_FUNCTION (function, single) {
        shares seen = {0};
        for (int i = 0; i < 20000; i++)
            measure_stages(&seen, random_sample(function, single, &seed), i < 1000);
        for (int stage = 0; stage < STAGE_COUNT; stage++) {
            assert_true(seen.taken[stage] > 300);
            if (seen.worst[stage] >= 1)
                fail_msg("stage %d of %s%s errs by %g times its bound", stage + 1, function_names[function],
                         single ? "f" : "", seen.worst[stage]);
        }
    }
}

static void the_later_stages_alone_round_ordinary_arguments(void **state)
{
    (void)state;
    sb_uint64 seed = 3;
    EACH_FUNCTION (function, single)
        for (int i = 0; i < 1000; i++) {
            sample s = random_sample(function, single, &seed);
            sb_scaled second;
            sb_wide last;
            int scale;
            if (!later_stages(s, &second, &last, &scale))
                continue;
            sb_uint64 settled = sb_settle(second, single);
            if (settled != SB_UNSETTLED)
                expect(s, "by the second stage", settled, expected(s));
            if (settled != SB_UNSETTLED || function != FUNCTION_pow) // which looks for midpoints first
                expect(s, "by the last resort", sb_wide_round(&last, scale, single), expected(s));
        }
}

static void the_first_stage_settles_nearly_all_ordinary_arguments(void **state)
{
    (void)state;
    sb_uint64 seed = 4;
    EACH_FUNCTION (function, single) {
        int passed_on = 0;
        for (int i = 0; i < 100000; i++) {
            double first = fabs(random_size(&seed, -8, 3)), second = random_size(&seed, -8, 2), result;
            sb_estimate estimate;
            passed_on += !first_stage(make_sample(function, single, first, second), &estimate) ||
                         !(single ? sb_roundsf(estimate.value.hi) : sb_rounds(&estimate, &result));
        }
        assert_in_range(passed_on, 0, 100);
    }
}

static void errno_is_left_alone(void **state)
{
    (void)state;
    volatile sb_uint64 result;
    errno = EINTR;
    EACH_FUNCTION (function, single)
        for (int i = 0; i < special_samples(function); i++)
            result = evaluate(special_sample(function, single, i));
    (void)result;
    assert_int_equal(*(volatile int *)&errno, EINTR);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_values_give_what_c_specifies),
        cmocka_unit_test(arguments_of_every_range_are_rounded_correctly),
        cmocka_unit_test(hard_cases_are_rounded_correctly),
        cmocka_unit_test(exact_results_are_exact),
        cmocka_unit_test(powers_that_are_midpoints_round_to_even),
        cmocka_unit_test(a_tiny_angle_is_just_below_its_ratio),
        cmocka_unit_test(each_stage_keeps_within_its_bound),
        cmocka_unit_test(the_later_stages_alone_round_ordinary_arguments),
        cmocka_unit_test(the_first_stage_settles_nearly_all_ordinary_arguments),
        cmocka_unit_test(errno_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
