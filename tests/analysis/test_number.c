// The shadow's numbers against MPFR at 4,000 bits, over seeded chains of operations.
#include "analysis/values/compute.h"
#include "unit.h"

#include <mpfr.h>
#include <stdlib.h>

enum { ORACLE_BITS = 4000, POOL = 6, CHAINS = 60, LENGTH = 40 };

static double draw(unsigned short seed[3])
{
    return ldexp(erand48(seed) + erand48(seed) * 0x1p-40 + 0.5, (int)(nrand48(seed) % 5) - 2) *
           (nrand48(seed) % 4 ? 1 : -1);
}

static void apply(sb_operation operation, mpfr_ptr out, mpfr_srcptr a, mpfr_srcptr b, mpfr_srcptr c)
{
    switch (operation.op) {
    case SB_OP_ADD: mpfr_add(out, a, b, MPFR_RNDN); break;
    case SB_OP_SUB: mpfr_sub(out, a, b, MPFR_RNDN); break;
    case SB_OP_MUL: mpfr_mul(out, a, b, MPFR_RNDN); break;
    case SB_OP_DIV: mpfr_div(out, a, b, MPFR_RNDN); break;
    case SB_OP_FMA: mpfr_fma(out, a, b, c, MPFR_RNDN); break;
    case SB_OP_SQRT: mpfr_sqrt(out, a, MPFR_RNDN); break;
    default: (operation.function == SB_MATH_sin ? mpfr_sin : mpfr_atan)(out, a, MPFR_RNDN);
    }
}

// Each value is kept three ways: by the shadow, truly, and truly from nudged inputs.
static void follow_chains(int bits, size_t kinds, double widest_bound)
{
    static const sb_operation operations[] = {{SB_OP_ADD, 0, 2},
                                              {SB_OP_SUB, 0, 2},
                                              {SB_OP_MUL, 0, 2},
                                              {SB_OP_DIV, 0, 2},
                                              {SB_OP_FMA, 0, 3},
                                              {SB_OP_SQRT, 0, 1},
                                              {SB_OP_MATH, SB_MATH_sin, 1},
                                              {SB_OP_MATH, SB_MATH_atan, 1}};
    unsigned short seed[3] = {1, 2, 3};
    mpfr_t truth[POOL + 1], nudged[POOL + 1], gap;
    uint8_t *rooms = calloc(POOL + 1, sb_wide_size(bits ? bits : 64));
    unsigned checked = 0, tight = 0;
    mpfr_init2(gap, ORACLE_BITS);
    for (int i = 0; i <= POOL; i++)
        mpfr_inits2(ORACLE_BITS, truth[i], nudged[i], (mpfr_ptr)NULL);
    for (int chain = 0; chain < CHAINS; chain++) {
        sb_number pool[POOL];
        for (int i = 0; i < POOL; i++) {
            pool[i] = (sb_number){draw(seed), .drift = draw(seed) * 0x1p-53};
            mpfr_set_d(truth[i], pool[i].high, MPFR_RNDN);
            mpfr_add_d(nudged[i], truth[i], pool[i].drift, MPFR_RNDN);
        }
        for (int step = 0; step < LENGTH; step++) {
            sb_operation operation = operations[(size_t)nrand48(seed) % kinds];
            int a = (int)(nrand48(seed) % POOL), b = (a + 1 + (int)(nrand48(seed) % (POOL - 1))) % POOL,
                c = (int)(nrand48(seed) % POOL);
            sb_wide_number *room = bits ? (sb_wide_number *)(rooms + POOL * sb_wide_size(bits)) : NULL;
            sb_number result = sb_number_compute(operation, (sb_number[]){pool[a], pool[b], pool[c]}, room, bits);
            if (!(fabs(result.high) > 1e-6 && fabs(result.high) < 1e6))
                continue;
            apply(operation, truth[POOL], truth[a], truth[b], truth[c]);
            apply(operation, nudged[POOL], nudged[a], nudged[b], nudged[c]);
            mpfr_swap(truth[a], truth[POOL]);
            mpfr_swap(nudged[a], nudged[POOL]);
            pool[a] = result;
            if (bits) {
                pool[a].wide = (sb_wide_number *)(rooms + (size_t)a * sb_wide_size(bits));
                sb_number_keep_wide(&result, (sb_wide_number *)pool[a].wide, bits);
            }

            mpfr_sub_d(gap, truth[a], result.high, MPFR_RNDN);
            mpfr_sub_d(gap, gap, result.low, MPFR_RNDN);
            assert_true(fabs(mpfr_get_d(gap, MPFR_RNDN)) <= result.bound + (bits ? fabs(result.high) * 0x1p-105 : 0));
            mpfr_sub(gap, nudged[a], truth[a], MPFR_RNDN);
            double drift = mpfr_get_d(gap, MPFR_RNDN);
            checked++;
            tight += result.bound <= widest_bound * fabs(result.high) &&
                     fabs(result.drift - drift) <= 0.01 * fabs(drift) + 1e-25;
        }
    }
    assert_true(checked > CHAINS * LENGTH / 2);
    assert_true(tight > checked * 0.95);
    for (int i = 0; i <= POOL; i++)
        mpfr_clears(truth[i], nudged[i], (mpfr_ptr)NULL);
    mpfr_clear(gap);
    mpfr_free_cache();
    free(rooms);
}

static void double_double_stays_within_its_bound_and_follows_a_nudge(void **state)
{
    (void)state;
    follow_chains(0, 6, 1e-27);
    follow_chains(0, 8, 1e-14);
}

static void wide_numbers_stay_within_their_bound_and_follow_a_nudge(void **state)
{
    (void)state;
    follow_chains(256, 8, 1e-70);
}

static void what_is_exact_has_no_bound(void **state)
{
    (void)state;
    sb_number product =
        sb_number_compute((sb_operation){SB_OP_MUL, 0, 2}, (sb_number[]){{1 + 0x1p-52}, {1 - 0x1p-52}}, NULL, 0);
    assert_true(product.high == 1 && product.low == -0x1p-104 && product.bound == 0);
    sb_number infinite = sb_number_compute((sb_operation){SB_OP_DIV, 0, 2}, (sb_number[]){{1}, {0}}, NULL, 0);
    assert_true(infinite.high == INFINITY && infinite.low == 0 && infinite.bound == 0);
}

static void a_number_is_rounded_once(void **state)
{
    (void)state;
    assert_true(floor(sb_number_sticky(&(sb_number){3, -1e-30})) == 2);
    assert_true(ceil(sb_number_sticky(&(sb_number){-3, 1e-30})) == -2);
    assert_true((float)sb_number_sticky(&(sb_number){1 + 0x1p-24, 1e-30}) == 1 + 0x1p-23F);
    assert_true(sb_exact_sum((double[]){1e308, 1, 0x1p-53, 0x1p-1074, -1e308}, 5) == 1 + 0x1p-52);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(double_double_stays_within_its_bound_and_follows_a_nudge),
        cmocka_unit_test(wide_numbers_stay_within_their_bound_and_follow_a_nudge),
        cmocka_unit_test(what_is_exact_has_no_bound),
        cmocka_unit_test(a_number_is_rounded_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
