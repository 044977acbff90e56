// Constants at the ends of the range of f32. The expected values are the immediates in ptxas 13.0's code for sm_90.
#include "ptx/reading.h"

#include "ptxas/ptxas.h"
#include "semantics/semantics.h"

// Runs what sb_fuse makes of `body`, which computes %f1 from constants and from `x` in %f2.
static uint64_t result_of(const char *body, uint32_t x)
{
    sb_function *kernel = parse_kernel(sb_arena_format(
        &arena, HEADER ".entry k() { .reg .f32 %%f<4>; .reg .b64 p; ld.f32 %%f2, [p]; %s; st.f32 [p], %%f1; }", body));
    sb_fuse(&arena, kernel, NULL);
    uint64_t *values = SB_NEW(&arena, uint64_t, kernel->registers.count), in[SB_MOST_SOURCES] = {0};
    SB_EACH (instruction, kernel->instructions) {
        const sb_form *form = &instruction->form;
        for (uint32_t i = 0; i < instruction->source_count; i++) {
            const sb_operand *source = &instruction->sources[i];
            in[i] = source->kind == SB_OPERAND_REGISTER ? values[source->index] : source->value;
        }
        if (instruction->result_count)
            values[instruction->results->index] =
                form->op == SB_OP_LD ? x : sb_evaluator_of(form, 0, instruction->source_count)(form, in);
    }
    return in[1];
}

static void a_subnormal_constant_times_infinity_is_not_flushed(void)
{
    // An H200 gives this infinity too.
    assert_int_equal(result_of("div.approx.ftz.f32 %f3, 0f80000053, 0f80000000; add.ftz.f32 %f1, %f3, 0f30FCF85A", 0),
                     0x7f800000);
    assert_int_equal(result_of("div.full.ftz.f32 %f1, 0f80000053, 0f00400053", 0), 0xff800000);
    assert_int_equal(result_of("mul.ftz.f32 %f3, 0f7F800000, 0f80000053; add.ftz.f32 %f1, %f3, %f2", 0), 0xff800000);
    assert_int_equal(result_of("mul.ftz.sat.f32 %f1, 0f00400053, 0f7F800000", 0), 0x3f800000);
}

static void other_subnormal_factors_and_results_are_flushed(void)
{
    assert_int_equal(result_of("mul.rn.ftz.f32 %f1, 0f80000053, 0f7F800000", 0), 0x7fffffff);
    assert_int_equal(result_of("fma.rn.ftz.f32 %f1, 0f80000053, 0f7F800000, 0f00000000", 0), 0x7fffffff);
    assert_int_equal(result_of("div.approx.ftz.f32 %f1, %f2, 0f80000000", 0x53), 0x7fffffff);
    assert_int_equal(result_of("div.approx.ftz.f32 %f1, 0f80000053, %f2", 0), 0x7fffffff);
    assert_int_equal(result_of("mul.ftz.f32 %f1, 0f80000053, 0f7E000000", 0), 0x80000000);
    assert_int_equal(result_of("div.approx.ftz.f32 %f1, 0f80000053, 0f0D800000", 0), 0x80000000);
    assert_int_equal(result_of("div.approx.ftz.f32 %f1, 0f00FFFFFF, 0f40000000", 0), 0);
}

static void subnormal_operands_and_results_are_scaled_and_folded(void)
{
    assert_int_equal(result_of("div.approx.f32 %f1, 0f80000053, 0f00000053", 0), 0xbf7fffff);
    assert_int_equal(result_of("div.full.f32 %f1, 0fBE99999A, 0f7E9ABCDE", 0), 0x801fc3c4);
    assert_int_equal(result_of("div.approx.f32 %f1, 0f7E000000, 0f7E9ABCDE", 0), 0);
    assert_int_equal(result_of("rcp.approx.f32 %f1, 0f00400053", 0), 0x7efffeb4);
    assert_int_equal(result_of("rcp.approx.f32 %f1, 0f7E9ABCDE", 0), 0x0069e1e2);
    assert_int_equal(result_of("sqrt.approx.f32 %f1, 0f00400053", 0), 0x1fb50569);
    assert_int_equal(result_of("rsqrt.approx.f32 %f1, 0f00012345", 0), 0x60a9b4c2);
    assert_int_equal(result_of("lg2.approx.f32 %f1, 0f00012345", 0), 0xc304d054);
    assert_int_equal(result_of("ex2.approx.f32 %f1, 0fC3024CCD", 0), 0x00067f7d);
    assert_int_equal(result_of("sin.approx.f32 %f1, 0f00400053", 0), 0);
}

// The dividends cancel the scale, which leaves ptxas's reciprocal.
static void an_extreme_constant_divisor_becomes_a_scale_and_a_reciprocal(void)
{
    assert_int_equal(result_of("div.approx.f32 %f1, %f2, 0f00000053", 0x33800000), 0x7ac565c8);
    assert_int_equal(result_of("div.full.f32 %f3, %f2, 0f7E9ABCDE; add.f32 %f1, %f3, 0f00000000", 0x40800000),
                     0x0153c3c5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROTECTED_TEST(a_subnormal_constant_times_infinity_is_not_flushed),
        PROTECTED_TEST(other_subnormal_factors_and_results_are_flushed),
        PROTECTED_TEST(subnormal_operands_and_results_are_scaled_and_folded),
        PROTECTED_TEST(an_extreme_constant_divisor_becomes_a_scale_and_a_reciprocal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
