// The experiments, on kernels written in PTX and driven through the session, so that the sanitizers see them too.
// Each module is its own reference build.
#include "device/session.h"
#include "device/state.h"
#include "unit.h"

#include <math.h>

enum { COUNT = 64 };

typedef struct device {
    sb_session *session;
    sb_image *image;
    uint64_t address;
    double values[COUNT];
    json_t *report;
} device;

// The body finds its own element in %x, and leaves there what is to be stored.
static void start(device *card, sb_settings settings, const char *body)
{
    char text[2000];
    sb_error error;
    snprintf(
        text, sizeof text,
        ".version 9.0\n.target sm_90\n.address_size 64\n.file 1 \"kernel.cu\"\n.entry kernel(.param .u64 values) {\n"
        ".reg .f64 %%x, %%y; .reg .b32 %%t, %%low, %%high; .reg .b64 %%base, %%own; .reg .pred %%p;\n.loc 1 1 1\n"
        "ld.param.u64 %%base, [values]; mov.u32 %%t, %%tid.x; mad.wide.u32 %%own, %%t, 8, %%base; ld.global.f64 %%x, "
        "[%%own];\n"
        "%s\n.loc 1 99 1\nst.global.f64 [%%own], %%x; ret;\n}\n",
        body);
    sb_slice module = {text, strlen(text)};
    settings.gpu = 90;
    card->session = sb_session_open(&settings, &error);
    card->image = sb_session_load(card->session, &(sb_sources){&module, &module, 1, 1}, &error);
    if (!card->image)
        fail_msg("%s", error.message);
    card->address =
        sb_session_allocate(card->session, SB_MEMORY_DEVICE, sizeof card->values, NULL, (sb_place){0})->address;
    assert_int_equal(sb_session_write(card->session, card->address, card->values, sizeof card->values, (sb_origin){0}),
                     SB_SUCCESS);
}

static void launch(device *card, int times)
{
    sb_error error;
    sb_request request = {sb_image_kernel(card->image, "kernel"), .grid = {1, 1, 1}, .block = {32, 1, 1},
                          .parameters = &card->address};
    for (int i = 0; i < times; i++)
        assert_int_equal(sb_session_launch(card->session, &request, &error), SB_SUCCESS);
}

static size_t finish(device *card)
{
    assert_int_equal(sb_session_read(card->session, card->values, card->address, sizeof card->values, (sb_origin){0}),
                     SB_SUCCESS);
    sb_session_finish(card->session);
    card->report = sb_report_json(card->session->report);
    sb_session_close(card->session);
    assert_int_equal(json_array_size(json_object_get(card->report, "errors")), 0);
    return json_array_size(json_object_get(card->report, "findings"));
}

// The example of the finding at this rank, which must have this cause and line.
static json_t *expect(const device *card, size_t rank, const char *cause, int line)
{
    json_t *finding = json_array_get(json_object_get(card->report, "findings"), rank);
    assert_non_null(finding);
    assert_string_equal(json_string_value(json_object_get(finding, "cause")), cause);
    assert_int_equal(json_integer_value(json_object_get(finding, "line")), line);
    return json_object_get(finding, "example");
}

static double value(const json_t *example, const char *key)
{
    assert_non_null(json_object_get(example, key));
    return json_number_value(json_object_get(example, key));
}

static const sb_settings why = {SB_COMMAND_WHY};

static void of_two_fused_lines_the_one_that_matters_is_named(void **state)
{
    (void)state;
    device card = {.values = {1 + 0x1p-30}};
    start(&card, why, ".loc 1 5 1\nfma.rn.f64 %y, %x, 1.0, 0.0;\n.loc 1 7 1\nfma.rn.f64 %x, %y, %y, -1.0;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 1);
    json_t *example = expect(&card, 0, "contraction", 7);
    assert_true(value(example, "gpu") == 0x1p-29 + 0x1p-60 && value(example, "cpu") == 0x1p-29);
    assert_true(value(example, "exact") == 0x1p-29 + 0x1p-60);
    json_decref(card.report);
}

static void fusing_that_never_reaches_memory_is_no_finding(void **state)
{
    (void)state;
    device card = {.values = {1 + 0x1p-30}};
    start(&card, why, "fma.rn.f64 %y, %x, %x, -1.0; add.rn.f64 %x, %y, 1024.0;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 0);
    json_decref(card.report);
}

// 2^-53 is absorbed by 1 each time it is added, and lost for good when 1 is taken away again.
static const char absorbs[] = ".loc 1 3 1\nadd.rn.f64 %x, %x, 1.0; add.rn.f64 %x, %x, 0d3CA0000000000000;"
                              "mov.b64 {%low, %high}, %x; shfl.sync.bfly.b32 %low, %low, 1, 31, -1;"
                              "shfl.sync.bfly.b32 %high, %high, 1, 31, -1; mov.b64 %x, {%low, %high};"
                              "\n.loc 1 4 1\nsub.rn.f64 %x, %x, 1.0;";

static void the_exact_shadow_lasts_across_launches_and_shuffles(void **state)
{
    (void)state;
    device card = {0};
    start(&card, why, absorbs);
    launch(&card, 8);
    assert_int_equal(finish(&card), 1);
    json_t *example = expect(&card, 0, "precision", 4);
    assert_true(value(example, "gpu") == 0 && value(example, "exact") == 0x1p-50);
    json_decref(card.report);
}

static void what_the_host_writes_resets_the_shadow(void **state)
{
    (void)state;
    device card = {0};
    start(&card, (sb_settings){SB_COMMAND_RUN, SB_AS_EXACT}, absorbs);
    launch(&card, 8);
    sb_session_fill(card.session, card.address, 0, 1, 16, (sb_origin){0});
    launch(&card, 2);
    assert_int_equal(finish(&card), 0);
    assert_true(card.values[1] == 0x1p-52 && card.values[2] == 0x1.4p-50);
    json_decref(card.report);
}

static void atomic_sums_are_tried_in_other_orders(void **state)
{
    (void)state;
    device card = {.values = {1}};
    for (int i = 1; i < 32; i++)
        card.values[i] = 0x1p-53;
    start(&card, why, ".loc 1 6 1\nred.global.add.f64 [%base+256], %x;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 1);
    json_t *example = expect(&card, 0, "order", 6);
    assert_true(value(example, "cpu") == 1 && value(example, "exact") == 1 + 0x1p-48 &&
                value(example, "most") == 1 + 0x1p-48);
    json_decref(card.report);
}

// x * x - (1 + 2^-29) is 2^-60 fused, and zero unfused.
#define COMPARES "fma.rn.f64 %y, %x, %x, 0dBFF0000000800000;\n.loc 1 8 1\nsetp.gt.f64 %p, %y, 0.0;"

static void a_tipped_comparison_is_a_finding_only_if_the_result_jumps(void **state)
{
    (void)state;
    device card = {.values = {1 + 0x1p-30}};
    start(&card, why, COMPARES "selp.f64 %x, 5.0, 6.0, %p;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 2);
    json_t *example = expect(&card, 0, "discontinuity", 8);
    assert_true(value(example, "gpu") == 0x1p-60 && value(example, "cpu") == 0);
    expect(&card, 1, "contraction", 1);
    json_decref(card.report);

    card = (device){.values = {1 + 0x1p-30, 3}};
    start(&card, why, COMPARES "selp.f64 %x, %y, 0.0, %p;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 1);
    expect(&card, 0, "contraction", 1);
    json_decref(card.report);
}

static void a_nan_is_traced_to_the_line_that_made_it(void **state)
{
    (void)state;
    device card = {.values = {[3] = -4}};
    start(&card, why, ".loc 1 11 1\nsqrt.rn.f64 %y, %x;\n.loc 1 12 1\nadd.rn.f64 %x, %y, 1.0;");
    launch(&card, 1);
    assert_int_equal(finish(&card), 0);
    json_t *nan_origin = json_array_get(json_object_get(card.report, "non_finite"), 0);
    assert_int_equal(json_integer_value(json_object_get(nan_origin, "line")), 11);
    assert_non_null(strstr(json_string_value(json_object_get(nan_origin, "message")), "sqrt(-4)"));
    json_decref(card.report);
}

static void many_launches_are_sampled_and_the_report_says_so(void **state)
{
    (void)state;
    device card = {0};
    start(&card, why, "add.rn.f64 %x, %x, 1.0;");
    launch(&card, 20000);
    assert_int_equal(finish(&card), 0);
    assert_true(card.values[0] == 20000);
    assert_non_null(strstr(json_string_value(json_array_get(json_object_get(card.report, "unchecked"), 0)),
                           "of the 20000 launches"));
    json_decref(card.report);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(of_two_fused_lines_the_one_that_matters_is_named),
        cmocka_unit_test(fusing_that_never_reaches_memory_is_no_finding),
        cmocka_unit_test(the_exact_shadow_lasts_across_launches_and_shuffles),
        cmocka_unit_test(what_the_host_writes_resets_the_shadow),
        cmocka_unit_test(atomic_sums_are_tried_in_other_orders),
        cmocka_unit_test(a_tipped_comparison_is_a_finding_only_if_the_result_jumps),
        cmocka_unit_test(a_nan_is_traced_to_the_line_that_made_it),
        cmocka_unit_test(many_launches_are_sampled_and_the_report_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
