#include "reference.h"
#include "unit.h"

#include <math.h>
#include <mpfr.h>
#include <samebits/dd.h>

static sb_dd add_double(sb_dd a, sb_dd b)
{
    return sb_dd_add_double(a, b.hi);
}

static sb_dd mul_double(sb_dd a, sb_dd b)
{
    return sb_dd_mul_double(a, b.hi);
}

static sb_dd root(sb_dd a, sb_dd b)
{
    (void)b;
    return sb_dd_sqrt(a);
}

static int exact_root(mpfr_ptr result, mpfr_srcptr a, mpfr_srcptr b, mpfr_rnd_t rounding)
{
    (void)b;
    return mpfr_sqrt(result, a, rounding);
}

static const struct operation {
    sb_dd (*ours)(sb_dd, sb_dd);
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);
    double bound; // in u^2, as dd.h states it
    bool takes_double;
} operations[] = {
    {sb_dd_add, mpfr_add, 3}, {sb_dd_sub, mpfr_sub, 3},        {add_double, mpfr_add, 2, true},
    {sb_dd_mul, mpfr_mul, 6}, {mul_double, mpfr_mul, 2, true}, {sb_dd_div, mpfr_div, 15},
    {root, exact_root, 4},
};
enum { OPERATIONS = sizeof operations / sizeof *operations };

static void set(mpfr_t number, sb_dd value)
{
    mpfr_set_d(number, value.hi, MPFR_RNDN);
    if (value.lo != 0)
        mpfr_add_d(number, number, value.lo, MPFR_RNDN);
}

static sb_dd draw_dd(double high)
{
    return sb_two_sum(high, high * draw_between(-60, -54));
}

static void errors_stay_within_their_bounds(void **state)
{
    (void)state;
    mpfr_t a, b, exact, error;
    mpfr_inits2(500, a, b, exact, error, NULL);
    for (int trial = 0; trial < 100000; trial++) {
        const struct operation *operation = &operations[trial % OPERATIONS];
        sb_dd x = draw_dd(fabs(draw_between(-3, 3)));
        sb_dd y = draw_dd(draw() % 3 ? draw_between(-60, 60) : copysign(x.hi, draw_between(0, 0)));
        y.lo = operation->takes_double ? 0 : y.lo;
        sb_dd result = operation->ours(x, y);
        set(a, x);
        set(b, y);
        set(error, result);
        operation->exact(exact, a, b, MPFR_RNDN);
        mpfr_sub(error, error, exact, MPFR_RNDN);
        assert_true(fabs(mpfr_get_d(error, MPFR_RNDN)) <= operation->bound * 0x1p-106 * fabs(result.hi));
        assert_true(result.hi + result.lo == result.hi);
    }
    mpfr_clears(a, b, exact, error, NULL);
}

static void zeros_infinities_and_nans_are_as_in_doubles(void **state)
{
    (void)state;
    const double values[] = {0.0, -0.0, 2, -2, INFINITY, -INFINITY, NAN, -NAN, 0x1p1023, -0x1p1023};
    enum { VALUES = sizeof values / sizeof *values };
    mpfr_t a, b, exact;
    mpfr_inits2(53, a, b, exact, NULL);
    for (int trial = 0; trial < OPERATIONS * VALUES * VALUES; trial++) {
        const struct operation *operation = &operations[trial / VALUES / VALUES];
        sb_dd x = sb_dd_from(values[trial % VALUES]), y = sb_dd_from(values[trial / VALUES % VALUES]);
        sb_dd result = operation->ours(x, y);
        set(a, x);
        set(b, y);
        operation->exact(exact, a, b, MPFR_RNDN);
        double expected = mpfr_nan_p(exact) ? sb_from_bits(SB_NAN_BITS) : mpfr_get_d(exact, MPFR_RNDN);
        assert_same_bits(result.hi, expected);
        assert_true(isnormal(expected) || result.lo == 0);
    }
    mpfr_clears(a, b, exact, NULL);
}

static void comparisons_see_the_low_part(void **state)
{
    (void)state;
    sb_dd one = sb_dd_from(1), less = sb_dd_add_double(one, -0x1p-80);
    assert_true(sb_dd_less(less, one) && !sb_dd_less(one, less) && !sb_dd_equal(one, less));
    assert_true(sb_dd_less(sb_dd_neg(one), sb_dd_neg(less)) && sb_dd_equal(sb_dd_abs(sb_dd_neg(less)), less));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(errors_stay_within_their_bounds),
        cmocka_unit_test(zeros_infinities_and_nans_are_as_in_doubles),
        cmocka_unit_test(comparisons_see_the_low_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
