// Forms that no recording holds: other processors' results, the host's math, newer cards' instructions, and refusals.
#include "base/bits.h"
#include "form_replay.h"
#include "semantics/host_math.h"
#include "unit.h"

#include <fenv.h>
#include <math.h>

#define FORM(operation, result_type, ...) (&(sb_form){SB_OP_##operation, SB_TYPE_##result_type, __VA_ARGS__})
#define FLAG(name) SB_BIT(SB_FLAG_##name)
#define F32(value) sb_bits_of_float(value)
#define F64(value) sb_bits_of_double(value)

static form_row sources[SB_MOST_SOURCES];

static uint64_t compute(const sb_form *form, unsigned count, uint64_t a, uint64_t b, uint64_t c)
{
    sb_evaluator *evaluate = sb_evaluator_of(form, 0, count);
    assert_non_null(evaluate);
    return evaluate ? evaluate(form, (uint64_t[SB_MOST_SOURCES]){a, b, c}) & sb_low_bits(sb_type_bits(form->type)) : 0;
}

#ifdef __x86_64__
// The casts are undefined in C when out of range; what the compiler's code then gives is the very thing to match.
#define CHECK_CAST(name, integer, source, value)                                                                       \
    assert_int_equal(                                                                                                  \
        compute(FORM(CVT, name, SB_TYPE_##source, SB_MOD_RZI, .flags = FLAG(X86)), 1, sources[0][i], 0, 0),            \
        (uint64_t)(integer)(value)&sb_low_bits(8 * sizeof(integer)))
#define CHECK_CASTS(source, value)                                                                                     \
    CHECK_CAST(U8, uint8_t, source, value);                                                                            \
    CHECK_CAST(S16, int16_t, source, value);                                                                           \
    CHECK_CAST(S32, int32_t, source, value);                                                                           \
    CHECK_CAST(U32, uint32_t, source, value);                                                                          \
    CHECK_CAST(S64, int64_t, source, value)

__attribute__((no_sanitize("undefined"))) static void x86_casts_are_this_processors(void **state)
{
    (void)state;
    form_operands("%F4", sources);
    for (unsigned i = 0; i < FORM_OPERANDS; i++) {
        CHECK_CASTS(F32, sb_float_of_bits((uint32_t)sources[0][i]));
    }
    form_operands("%D4", sources);
    for (unsigned i = 0; i < FORM_OPERANDS; i++) {
        CHECK_CASTS(F64, sb_double_of_bits(sources[0][i]));
#ifndef __clang__ // whose code for this one cast differs from gcc's
        CHECK_CAST(U64, uint64_t, F64, sb_double_of_bits(sources[0][i]));
#endif
    }
}
#else
static void x86_casts_are_this_processors(void **state)
{
    (void)state;
    skip();
}
#endif

static void x86_shift_counts_wrap(void **state)
{
    (void)state;
    assert_int_equal(compute(FORM(SHL, B32, .flags = FLAG(X86)), 2, 3, 33, 0), 6);
    assert_int_equal(compute(FORM(SHL, B64, .flags = FLAG(X86)), 2, 3, 65, 0), 6);
    assert_int_equal(compute(FORM(SHL, B16, .flags = FLAG(X86)), 2, 3, 17, 0), 0);
    assert_int_equal(compute(FORM(SHR, S32, .flags = FLAG(X86)), 2, 0x80000000, 36, 0), 0xf8000000);
}

static void tesla_truncates_the_product(void **state)
{
    (void)state;
    // The square is 1 + 2^-10 + 2^-22 + 2^-22 + 2^-33 + 2^-46, of which 24 bits keep the first four terms.
    uint64_t a = F32(1 + 0x1p-11F + 0x1p-23F);
    const sb_form *tesla = FORM(FMA, F32, .rounding = SB_MOD_RN, .flags = FLAG(TESLA) | FLAG(FTZ));
    assert_int_equal(compute(tesla, 3, a, a, F32(-1)), F32(0x1p-10F + 0x1p-21F));
    // Rounding this product, 1.5 + 1.5 units in the last place, would give 2 units.
    assert_int_equal(compute(tesla, 3, F32(-1.5F), F32(1 + 0x1p-23F), F32(1.5F)), F32(-0x1p-23F));
    assert_int_equal(compute(tesla, 3, F32(0x1p-100F), F32(0x1p-30F), 0), 0);
}

static void math_is_the_hosts(void **state)
{
    (void)state;
    volatile double x = 0.7;
    assert_int_equal(compute(FORM(MATH, F64, .function = SB_MATH_sin), 1, F64(x), 0, 0), F64(sin(x)));
    assert_int_equal(compute(FORM(MATH, F32, .function = SB_MATH_pow), 2, F32(2), F32(10), 0), F32(1024));
    assert_int_equal(compute(FORM(MATH, F32, .function = SB_MATH_rsqrt), 1, F32(16), 0, 0), F32(0.25F));
    assert_int_equal(compute(FORM(MATH, F64, .function = SB_MATH_fma), 3, F64(2), F64(3), F64(4)), F64(10));
    signgam = 7;
    assert_int_equal(compute(FORM(MATH, F64, .function = SB_MATH_lgamma), 1, F64(2), 0, 0), F64(0));
    assert_int_equal(signgam, 7);
    assert_string_equal(sb_math_name(SB_MATH_atan2), "atan2");
    assert_int_equal(sb_math_arity(SB_MATH_atan2), 2);
}

static void newer_cards_follow_the_manual(void **state)
{
    (void)state;
    assert_int_equal(compute(FORM(MIN, F32), 3, F32(2), F32(NAN), F32(-3)), F32(-3));
    assert_int_equal(compute(FORM(MAX, F32, .flags = FLAG(ABS)), 3, F32(2), F32(1), F32(-3)), F32(3));
    assert_int_equal(compute(FORM(MAX, F32, .flags = FLAG(PROPAGATE_NAN)), 3, F32(NAN), F32(1), F32(3)), 0x7fffffff);
    uint64_t pair = (uint64_t)F32(3) << 32 | F32(1), tiny = (uint64_t)F32(1) << 32 | F32(0x1p-40F);
    assert_int_equal(compute(FORM(ADD, F32X2, .rounding = SB_MOD_RP), 2, pair, tiny, 0),
                     (uint64_t)F32(4) << 32 | F32(1 + 0x1p-23F));
    assert_int_equal(compute(FORM(FMA, F32, SB_TYPE_F16, SB_MOD_RN), 3, 0x4000, 0x4200, F32(0x1p-20F)),
                     F32(6 + 0x1p-20F));
    assert_int_equal(compute(FORM(SUB, F32, SB_TYPE_BF16), 2, 0x4000, F32(0.5F), 0), F32(1.5F));
}

static void directed_rounding_leaves_the_host_as_it_was(void **state)
{
    (void)state;
    assert_int_equal(compute(FORM(DIV, F64, .rounding = SB_MOD_RP), 2, F64(1), F64(3), 0), F64(1.0 / 3) + 1);
    assert_int_equal(fegetround(), FE_TONEAREST);
}

static void what_is_not_understood_has_no_evaluator(void **state)
{
    (void)state;
    assert_null(sb_evaluator_of(FORM(FMA, F16, .rounding = SB_MOD_RN, .flags = FLAG(OOB)), 0, 3));
    assert_null(sb_evaluator_of(FORM(ADD, F64, .flags = FLAG(SAT)), 0, 2));
    assert_null(sb_evaluator_of(FORM(ADD, U32), 1, 2));
    assert_null(sb_evaluator_of(FORM(MUL, U32), 0, 2));
    assert_null(sb_evaluator_of(FORM(MIN, F64), 0, 3));
    assert_null(sb_evaluator_of(FORM(CVT, S32, SB_TYPE_F32), 0, 1));
    assert_null(sb_evaluator_of(FORM(LD, U32), 0, 1));
    assert_null(sb_evaluator_of(FORM(MATH, F64, .function = SB_MATH_COUNT), 0, 1));
    assert_null(sb_evaluator_of_atomic(FORM(ATOM, F32, .operation = SB_MOD_MIN, .space = SB_MOD_GLOBAL)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(x86_casts_are_this_processors),
        cmocka_unit_test(x86_shift_counts_wrap),
        cmocka_unit_test(tesla_truncates_the_product),
        cmocka_unit_test(math_is_the_hosts),
        cmocka_unit_test(newer_cards_follow_the_manual),
        cmocka_unit_test(directed_rounding_leaves_the_host_as_it_was),
        cmocka_unit_test(what_is_not_understood_has_no_evaluator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
