// The rewriting of forms that the end-to-end tests' compilers do not write, and of broken text.
#include "unit.h"

#include "transform/agree/agree.h"

#include <string.h>

#define HEADER ".version 9.0\n.target sm_90\n.address_size 64\n"
#define REGISTERS ".reg .pred %p; .reg .f32 %f, %g; .reg .f64 %c, %d; .reg .b32 %r, %n; .reg .b64 %a;\n"
#define KERNEL(body) ".visible .entry k()\n{\n" REGISTERS body "\nret;\n}\n"

typedef struct job {
    sb_part part;
    int driver;
    sb_arena arena;
    const char *text; // NULL if nothing has changed
    sb_words unsettled;
} job;

static job latest;

static void rewrite(void *context)
{
    job *work = context;
    sb_agreement *agreement = sb_agreement_new(&work->arena, &work->part, 1, work->driver);
    sb_words texts = sb_agreement_texts(agreement);
    work->text = texts.count ? texts.items[0] : NULL;
    work->unsettled = sb_agreement_unsettled(agreement, "k", "k");
}

static sb_result_code attempt(const char *text, bool is_reference, int driver)
{
    sb_arena_free(&latest.arena);
    latest = (job){{text, is_reference}, driver};
    return sb_protect(rewrite, &latest, NULL);
}

static bool gives(const char *text, bool is_reference, const char *wanted)
{
    return attempt(text, is_reference, 13000) == SB_SUCCESS && latest.text && strstr(latest.text, wanted);
}

static bool says(const char *words)
{
    return latest.unsettled.count == 1 && strstr(latest.unsettled.items[0], words);
}

static void each_step_of_an_unfused_fma_keeps_its_guard(void **state)
{
    (void)state;
    assert_true(gives(HEADER KERNEL("@!%p fma.rn.ftz.sat.f32 %f, %f, 0f3F800000, %g;"), true,
                      "@!%p mul.rn.f32 %temporary, %f, 0f3F800000;\n    @!%p add.rn.sat.f32 %f, %temporary, %g;"));
}

static void inline_assembly_keeps_its_meaning_but_cannot_be_fused(void **state)
{
    (void)state;
    const char *text = HEADER KERNEL("// begin inline asm\nfma.rn.f64 %c, %c, %c, %c; mul .ftz.f32 %f, %f, %f;\n"
                                     "// end inline asm\nfma.rn.f64 %d, %d, %d, %d;");
    assert_true(gives(text, true, "fma.rn.f64 %c, %c, %c, %c;\n    mul.rn.ftz.f32 %f, %f, %f;"));
    assert_null(strstr(latest.text, "fma.rn.f64 %d"));
}

static void an_fma_of_unknown_origin_stays_and_is_reported(void **state)
{
    (void)state;
    assert_true(gives(HEADER KERNEL("fma.rn.ftz.f32 %f, %f, %f, %f; div.full.f32 %f, %f, %g;"), false,
                      "fma.rn.f32 %f, %f, %f, %f;\n    div.rn.f32 %f, %f, %g;"));
    assert_true(says("has no reference build"));
}

static void a_module_with_nothing_to_change_is_not_replaced(void **state)
{
    (void)state;
    assert_int_equal(attempt(HEADER KERNEL("add.s32 %r, %r, 1; add.rz.f32 %f, %f, %f;"), false, 12090), SB_SUCCESS);
    assert_null(latest.text);
    assert_int_equal(latest.unsettled.count, 0);
}

static void a_part_that_stays_machine_code_is_reported_if_it_would_have_changed(void **state)
{
    (void)state;
    sb_arena_free(&latest.arena);
    latest = (job){{HEADER KERNEL("mul.f32 %f, %f, %f;"), .stays = true}, 13000};
    assert_int_equal(sb_protect(rewrite, &latest, NULL), SB_SUCCESS);
    assert_null(latest.text);
    assert_true(says("only partly settled"));
}

static void the_version_is_one_that_the_driver_takes(void **state)
{
    (void)state;
    static const struct {
        int driver;
        const char *version;
    } releases[] = {
        {12040, ".version 8.4\n"}, {12060, ".version 8.5\n"}, {12090, ".version 8.8\n"}, {13020, ".version 9.0\n"}};
    for (size_t i = 0; i < SB_COUNT(releases); i++) {
        assert_int_equal(attempt(HEADER KERNEL("mul.f32 %f, %f, %f;"), true, releases[i].driver), SB_SUCCESS);
        assert_true(sb_starts_with(latest.text, releases[i].version));
    }
}

static const char through_table[] =
    HEADER ".file 1 \"a.cu\"\n"
           ".func total() { " REGISTERS
           ".loc 1 2 3\n red.global.add.f32 [%a], %f; shl.b32 %r, %r, %n; cvt.rzi.u64.f32 %a, %f; }\n"
           ".global .u64 table[1] = {total};\n" KERNEL("shape: .callprototype ()_ (); call %a, (), shape;");

static void what_a_pointer_may_call_counts_for_the_kernel(void **state)
{
    (void)state;
    assert_int_equal(attempt(through_table, true, 13000), SB_SUCCESS);
    assert_true(says("atomically"));
}

static void tensor_cores_are_passed_on_and_reported(void **state)
{
    (void)state;
    const char *text = HEADER KERNEL("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%c, %d}, {%c}, {%d}, {%c, %d};"
                                     "mul.f32 %f, %f, %f;");
    assert_true(gives(text, true, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%c, %d}, {%c}, {%d}, {%c, %d};"));
    assert_true(says("tensor cores"));
}

static void damaged_text_is_refused_or_passed_on(void **state)
{
    (void)state;
    static const char marks[] = "{};,@\"."; // and the zero, which cuts it short
    unsigned refused = 0;
    for (size_t at = 0; at < sizeof through_table - 1; at++) {
        for (const char *put = marks; put < marks + sizeof marks; put++) {
            char text[sizeof through_table];
            memcpy(text, through_table, sizeof text);
            text[at] = *put;
            sb_result_code status = attempt(text, true, 13000);
            assert_true(status == SB_SUCCESS || status == SB_MALFORMED || status == SB_UNSUPPORTED);
            refused += status != SB_SUCCESS;
        }
    }
    assert_true(refused > sizeof through_table / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_step_of_an_unfused_fma_keeps_its_guard),
        cmocka_unit_test(inline_assembly_keeps_its_meaning_but_cannot_be_fused),
        cmocka_unit_test(an_fma_of_unknown_origin_stays_and_is_reported),
        cmocka_unit_test(a_module_with_nothing_to_change_is_not_replaced),
        cmocka_unit_test(a_part_that_stays_machine_code_is_reported_if_it_would_have_changed),
        cmocka_unit_test(the_version_is_one_that_the_driver_takes),
        cmocka_unit_test(what_a_pointer_may_call_counts_for_the_kernel),
        cmocka_unit_test(tensor_cores_are_passed_on_and_reported),
        cmocka_unit_test(damaged_text_is_refused_or_passed_on),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sb_arena_free(&latest.arena);
    return failed;
}
