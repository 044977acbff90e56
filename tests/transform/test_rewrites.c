// What sb_fuse, sb_tesla and sb_vary make of small functions.
#include "ptx/reading.h"

#include "ptxas/ptxas.h"
#include "semantics/host_math.h"
#include "transform/tesla.h"
#include "transform/vary.h"

#define ONLY(behaviour) (1U << SB_BEHAVIOUR_##behaviour)
#define STORE "st.f32 [%rd1], %f1;"

static sb_function *varied(const sb_function *function, unsigned behaviours, bool is_reference)
{
    return sb_vary(&arena, function, &(sb_variation){behaviours, is_reference});
}

static sb_function *fused(const char *text)
{
    sb_function *kernel = parse_kernel(text);
    assert_null(sb_fuse(&arena, kernel, NULL));
    return kernel;
}

static void fuses_at_the_sum_with_the_factors_as_they_were(void)
{
    const sb_function *kernel = fused(KERNEL("ld.f32 %f2, [%rd1]; mul.f32 %f1, %f2, %f3; ld.f32 %f2, [%rd2];\n"
                                             "sub.f32 %f1, %f1, %f2;" STORE));
    assert_string_equal(mnemonics(kernel), "ld.f32 mov.f32 ld.f32 neg.f32 fma.rn.f32 st.f32 ");
    const sb_instruction *code = kernel->instructions.items;
    assert_int_equal(code[4].sources[0].index, code[1].results[0].index);
    assert_int_equal(code[4].ptx_line, 7);
    assert_true(sb_lowering_of(&code[4]).is_fused);
}

static void does_not_fuse_a_debug_build(void)
{
    const sb_function *kernel = fused(".version 9.0 .target sm_90, debug .entry k() { .reg .f32 a; .reg .b64 p;"
                                      "mul.f32 a, a, a; add.f32 a, a, 1.0; st.f32 [p], a; }");
    assert_string_equal(mnemonics(kernel), "mul.f32 add.f32 st.f32 ");
}

#define CARRYING_LOOP(pragma)                                                                                          \
    KERNEL("ld.u32 %r2, [%rd1]; mov.u32 %r1, 0; ld.f32 %f2, [%rd1]; L:" pragma "add.f32 %f1, %f1, %f2;"                \
           "mul.f32 %f2, %f1, %f3; add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, %r2; @%p1 bra L;" STORE)

static void is_unsure_of_a_product_carried_round_an_unrolled_loop(void)
{
    const sb_instruction *uncertain = sb_fuse(&arena, parse_kernel(CARRYING_LOOP("")), NULL);
    assert_true(uncertain && uncertain->form.op == SB_OP_ADD);
    assert_null(sb_fuse(&arena, parse_kernel(CARRYING_LOOP(".pragma \"nounroll\";")), NULL));
}

// The product is stored, so only a copy of it could fuse with the sum.
#define SUM_READ(how)                                                                                                  \
    KERNEL("ld.f32 %f2, [%rd1]; mul.f32 %f3, %f2, 3.0; st.f32 [%rd2], %f3; add.f32 %f4, %f2, %f3;" how STORE)

static void is_unsure_of_a_sum_that_ptxas_may_move(void)
{
    const char *movable[] = {SUM_READ("div.rn.f64 %d1, %d2, %d3; st.f64 [%rd2], %d1; abs.f32 %f1, %f4;"),
                             SUM_READ("selp.f32 %f1, %f4, %f2, %p1;")};
    for (size_t i = 0; i < SB_COUNT(movable); i++)
        assert_non_null(sb_fuse(&arena, parse_kernel(movable[i]), NULL));
    assert_null(sb_fuse(&arena, parse_kernel(SUM_READ("abs.f32 %f1, %f4;")), NULL));
    assert_null(sb_fuse(&arena, parse_kernel(SUM_READ("div.rn.f32 %f1, %f4, %f2;")), NULL));
}

#define SUMMING_LOOP(product, pragma)                                                                                  \
    KERNEL("ld.f32 %f1, [%rd1]; ld.f32 %f2, [%rd2]; mul.f32 " product ", %f1, %f2; mov.u32 %r1, 0; L:" pragma          \
           "add.f32 %f1, %f1, %f2; add.s32 %r1, %r1, 1; setp.lt.s32 %p1, %r1, 3; @%p1 bra L;" STORE)

static void is_unsure_of_a_product_that_enters_an_unrolled_loop(void)
{
    assert_non_null(sb_fuse(&arena, parse_kernel(SUMMING_LOOP("%f1", "")), NULL));
    assert_non_null(sb_fuse(&arena, parse_kernel(SUMMING_LOOP("%f2", "")), NULL));
    assert_null(sb_fuse(&arena, parse_kernel(SUMMING_LOOP("%f2", ".pragma \"nounroll\";")), NULL));
}

static void a_rewritten_quotient_can_still_be_made_accurate(void)
{
    const sb_function *kernel = fused(KERNEL("div.approx.ftz.f32 %f1, %f2, 3.0; sub.ftz.f32 %f1, %f3, %f1;" STORE));
    assert_string_equal(mnemonics(kernel), "fma.rn.ftz.f32 st.f32 ");
    assert_true(sb_lowering_of(kernel->instructions.items).is_fused);
    assert_int_equal(kernel->instructions.items[0].sources[1].value, 0xbeaaaaab);
    assert_string_equal(mnemonics(varied(kernel, ONLY(FAST_MATH), false)), "div.rn.f32 sub.rn.f32 st.f32 ");
    assert_string_equal(mnemonics(varied(kernel, ONLY(CONTRACTION), false)), "mul.rn.ftz.f32 add.rn.ftz.f32 st.f32 ");
}

static void a_scaled_product_is_contraction(void)
{
    const sb_function *kernel = fused(KERNEL("mul.f32 %f4, %f2, %f3; mul.f32 %f1, %f4, 0.5;" STORE));
    unsigned behaviours = 0;
    SB_EACH (instruction, kernel->instructions)
        behaviours |= sb_behaviours_of(instruction, false);
    assert_int_equal(behaviours, ONLY(CONTRACTION));
    assert_contains(mnemonics(varied(kernel, behaviours, false)), "mul.rn.f32 mul.rn.f32 st.f32 ");
}

static void only_a_references_fma_is_known_to_be_contraction(void)
{
    const char *before = "fma.rn.ftz.sat.f32 fma.rz.f64 fma.rn.f16 ";
    const sb_function *kernel = parse_kernel(
        KERNEL("fma.rn.ftz.sat.f32 %f1, %f1, %f2, %f3; fma.rz.f64 %d1, %d1, %d2, %d3; fma.rn.f16 %h1, %h1, %h1, %h1;"));
    assert_string_equal(mnemonics(varied(kernel, ONLY(CONTRACTION), false)), before);
    assert_string_equal(mnemonics(varied(kernel, ONLY(CONTRACTION), true)),
                        "mul.rn.ftz.f32 add.rn.ftz.sat.f32 fma.rz.f64 fma.rn.f16 ");
    assert_string_equal(mnemonics(kernel), before);
}

static bool is_wanted(void *wanted, sb_behaviour behaviour, const sb_instruction *instruction)
{
    return behaviour == SB_BEHAVIOUR_CONVERSION && instruction == wanted;
}

static void changes_only_the_instructions_chosen(void)
{
    const sb_function *kernel = parse_kernel(KERNEL("cvt.rzi.ftz.s32.f32 %r1, %f1; shl.b32 %r1, %r1, %r2;"
                                                    "shl.b32 %r1, %r1, 3; cvt.rn.f32.s32 %f1, %r1;"));
    assert_string_equal(mnemonics(varied(kernel, ONLY(CONVERSION), false)),
                        "cvt.rzi.ftz.x86.s32.f32 shl.x86.b32 shl.b32 cvt.rn.f32.s32 ");
    assert_string_equal(
        mnemonics(sb_vary(&arena, kernel, &(sb_variation){~0U, false, is_wanted, kernel->instructions.items + 1})),
        "cvt.rzi.ftz.s32.f32 shl.x86.b32 shl.b32 cvt.rn.f32.s32 ");
}

static const char *math(const char *before, sb_math_function function, const char *after)
{
    return sb_arena_format(&arena, "%smath.fn%d.%s", before, function, after);
}

static void makes_approximate_instructions_accurate(void)
{
    const sb_function *kernel = parse_kernel(KERNEL("div.full.f32 %f1, %f1, %f2; rcp.approx.ftz.f64 %d1, %d1;"
                                                    "setp.lt.ftz.f32 %p1, %f1, %f2; ex2.approx.ftz.f32 %f1, %f1;"));
    assert_string_equal(mnemonics(varied(kernel, ONLY(FAST_MATH), true)),
                        math("div.rn.f32 rcp.rn.f64 setp.lt.f32 ", SB_MATH_exp2, "f32 "));
}

static const sb_function *calling(const char *declaration, const char *body)
{
    return parse_kernel(sb_arena_format(
        &arena, HEADER ".func %s; .entry k() { .reg .f32 x; .reg .f64 d; .reg .b64 p; .reg .b32 n; %s }", declaration,
        body));
}

static void a_math_call_becomes_one_operation(void)
{
    const sb_function *kernel =
        calling("(.param .b64 r) __nv_pow(.param .b64 a, .param .b64 b)",
                ".param .b64 a, b, r; st.param.f64 [a], d; st.param.b64 [b], 0d4000000000000000;\n"
                "call (r), __nv_pow, (a, b);\nld.param.b64 p, [r];");
    const sb_function *changed = varied(kernel, ONLY(MATH), true);
    assert_string_equal(mnemonics(changed), math("", SB_MATH_pow, "f64 "));
    const sb_instruction *operation = changed->instructions.items;
    assert_int_equal(operation->ptx_line, kernel->instructions.items[2].ptx_line);
    assert_int_equal(operation->sources[0].index, kernel->instructions.items[0].sources[1].index);
    assert_int_equal(operation->sources[1].value, 0x4000000000000000);
    assert_int_equal(operation->results[0].index, kernel->instructions.items[3].results[0].index);
    assert_string_equal(mnemonics(varied(kernel, ONLY(FAST_MATH), true)), mnemonics(kernel));
}

static void an_argument_stored_earlier_is_loaded_back(void)
{
    const sb_function *kernel =
        calling("(.param .b32 r) __nv_fast_expf(.param .b32 a)",
                ".param .b32 a, r; st.param.f32 [a], x; neg.f32 x, x; call (r), __nv_fast_expf, (a);");
    assert_int_equal(sb_behaviours_of(&kernel->instructions.items[2], true), ONLY(FAST_MATH));
    assert_string_equal(mnemonics(varied(kernel, ONLY(FAST_MATH), true)),
                        math("st.param.f32 neg.f32 ld.param.f32 ", SB_MATH_exp, "f32 st.param.f32 "));
}

static void irregular_calls_become_their_operations(void)
{
    const sb_function *both = calling("sincosf(.reg .f32 a, .reg .b64 s, .reg .b64 c)", "call sincosf, (x, p, p);");
    assert_string_equal(mnemonics(varied(both, ONLY(MATH), true)),
                        math(math("", SB_MATH_sin, "f32 st.f32 "), SB_MATH_cos, "f32 st.f32 "));
    const sb_function *power =
        calling("(.reg .f64 r) __nv_powi(.reg .f64 a, .reg .b32 n)", "call (d), __nv_powi, (d, n);");
    assert_string_equal(mnemonics(varied(power, ONLY(MATH), true)), math("cvt.rn.f64.s32 ", SB_MATH_pow, "f64 "));
    const sb_function *fma = calling("(.reg .f32 r) __nv_fmaf_rn(.reg .f32 a, .reg .f32 b, .reg .f32 c)",
                                     "call (x), __nv_fmaf_rn, (x, x, x);");
    assert_int_equal(sb_behaviours_of(fma->instructions.items, true), 0);
    assert_string_equal(mnemonics(varied(fma, 0, true)), math("", SB_MATH_fma, "f32 "));
}

static void leaves_the_librarys_bodies_alone(void)
{
    const sb_module *module = parse(HEADER ".func (.reg .f32 r) __nv_sinf(.reg .f32 a) { fma.rn.f32 r, a, a, a; }"
                                           ".func cos(.reg .f32 a) { fma.rn.f32 a, a, a, a; }");
    assert_string_equal(mnemonics(varied(sb_module_function(module, "__nv_sinf"), ~0U, true)), "fma.rn.f32 ");
    assert_false(sb_is_math_library(sb_module_function(module, "cos")));
}

static void tesla_truncates_and_flushes_in_single_precision_only(void)
{
    sb_function *kernel = parse_kernel(KERNEL("fma.rn.f32 %f1, %f1, %f2, %f3; mul.f32 %f1, %f1, %f1;"
                                              "mov.f32 %f1, %f2; fma.rn.f64 %d1, %d1, %d1, %d1;"));
    sb_tesla(kernel);
    assert_string_equal(mnemonics(kernel), "fma.rn.ftz.tesla.f32 mul.ftz.f32 mov.f32 fma.rn.f64 ");
    assert_string_equal(mnemonics(varied(kernel, ONLY(CONTRACTION) | ONLY(FAST_MATH), false)),
                        "mul.rn.f32 add.rn.f32 mul.f32 mov.f32 fma.rn.f64 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROTECTED_TEST(fuses_at_the_sum_with_the_factors_as_they_were),
        PROTECTED_TEST(does_not_fuse_a_debug_build),
        PROTECTED_TEST(is_unsure_of_a_product_carried_round_an_unrolled_loop),
        PROTECTED_TEST(is_unsure_of_a_sum_that_ptxas_may_move),
        PROTECTED_TEST(is_unsure_of_a_product_that_enters_an_unrolled_loop),
        PROTECTED_TEST(a_rewritten_quotient_can_still_be_made_accurate),
        PROTECTED_TEST(a_scaled_product_is_contraction),
        PROTECTED_TEST(only_a_references_fma_is_known_to_be_contraction),
        PROTECTED_TEST(changes_only_the_instructions_chosen),
        PROTECTED_TEST(makes_approximate_instructions_accurate),
        PROTECTED_TEST(a_math_call_becomes_one_operation),
        PROTECTED_TEST(an_argument_stored_earlier_is_loaded_back),
        PROTECTED_TEST(irregular_calls_become_their_operations),
        PROTECTED_TEST(leaves_the_librarys_bodies_alone),
        PROTECTED_TEST(tesla_truncates_and_flushes_in_single_precision_only),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
