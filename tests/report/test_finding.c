#include "base/bits.h"
#include "report/finding.h"
#include "report/json.h"
#include "report/phrase.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>

static void add(sb_report *report, sb_cause cause, const char *kernel, int line, double weight, bool benign)
{
    sb_report_add(
        report,
        &(sb_finding){.cause = cause, .kernel = kernel, .place = {"a.cu", line}, .weight = weight, .benign = benign});
}

// Frees the report, and checks each finding's "line" and "lines", given as JSON.
static void assert_lines(sb_report *report, const char *expected)
{
    json_t *document = sb_report_json(report), *findings = json_object_get(document, "findings");
    json_t *found = json_array(), *wanted = json_loads(expected, 0, NULL);
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        json_array_append_new(found,
                              json_pack("[OO]", json_object_get(finding, "line"), json_object_get(finding, "lines")));
    }
    assert_true(json_equal(found, wanted));
    json_decref(found);
    json_decref(wanted);
    json_decref(document);
    sb_report_free(report);
}

static void faults_rank_first_then_weight_then_cause(void **state)
{
    (void)state;
    sb_report *report = sb_report_new();
    add(report, SB_CAUSE_PRECISION, "k", 1, 5, false);
    add(report, SB_CAUSE_CONTRACTION, "k", 2, 5, false);
    add(report, SB_CAUSE_ORDER, "k", 3, INFINITY, false);
    add(report, SB_CAUSE_RACE, "harmless", 4, 0, true);
    add(report, SB_CAUSE_RACE, "k", 5, 0, false);
    assert_int_equal(sb_report_fault_count(report), 1);
    assert_true(sb_report_has(report, SB_CAUSE_ORDER, "k"));
    assert_false(sb_report_has(report, SB_CAUSE_ORDER, "harmless"));
    assert_lines(report, "[[5, []], [3, []], [2, []], [1, []], [4, []]]");
}

static void one_finding_keeps_the_weightiest_line_and_lists_the_rest(void **state)
{
    (void)state;
    sb_report *report = sb_report_new();
    add(report, SB_CAUSE_RACE, "k", 1, 9, true);
    add(report, SB_CAUSE_RACE, "k", 2, 3, false);
    add(report, SB_CAUSE_RACE, "k", 3, 3, false);
    add(report, SB_CAUSE_RACE, "k", 4, 1, false);
    add(report, SB_CAUSE_RACE, "k", 3, 99, true);
    assert_int_equal(sb_report_fault_count(report), 1);
    assert_lines(report, "[[3, [1, 2, 4]]]");
}

static void places_on_one_line_merge_and_the_weightiest_gives_the_column(void **state)
{
    (void)state;
    static const struct {
        const char *file;
        int column, reported; // 0 for null
    } cases[] = {{"a.cu", 9, 9}, {"a.cu", 1, 1}, {"a.cu", 0, 0}, {"a.py", 1, 0}};
    for (size_t i = 0; i < SB_COUNT(cases); i++) {
        const char *file = cases[i].file;
        sb_report *report = sb_report_new();
        sb_report_add(report, &(sb_finding){.place = {file, 3, cases[i].column}, .weight = 2});
        sb_report_add(report, &(sb_finding){.place = {file, 3, 20}, .lines = {{file, 4, 5}, {file, 4, 6}}});
        json_t *document = sb_report_json(report);
        const json_t *column = json_object_get(json_array_get(json_object_get(document, "findings"), 0), "column");
        assert_true(cases[i].reported ? json_integer_value(column) == cases[i].reported : json_is_null(column));
        json_decref(document);
        assert_lines(report, "[[3, [4]]]");
    }
}

static void numbers_survive_as_doubles(void **state)
{
    (void)state;
    static const double values[] = {0.6793725228584361, 0x1p-1074, -0.0, 0x1.fffffffffffffp1023,
                                    INFINITY,           -INFINITY, NAN};
    for (size_t i = 0; i < SB_COUNT(values); i++) {
        json_t *written = sb_json_real(values[i]);
        char *text = json_dumps(written, JSON_ENCODE_ANY);
        json_t *read = json_loads(text, JSON_DECODE_ANY, NULL);
        assert_int_equal(sb_bits_of_double(sb_json_real_value(read)), sb_bits_of_double(values[i]));
        free(text);
        json_decref(read);
        json_decref(written);
    }
}

static void numbers_are_shown_as_python_would(void **state)
{
    (void)state;
    sb_arena arena = {0};
    assert_string_equal(sb_real_words(&arena, 0.1, 0), "0.1");
    assert_string_equal(sb_real_words(&arena, 0.1 + 0.2, 0), "0.30000000000000004");
    assert_string_equal(sb_real_words(&arena, 16000000, 0), "16000000");
    assert_string_equal(sb_real_words(&arena, -2.5e-7, 0), "-2.5e-07");
    assert_string_equal(sb_real_words(&arena, 0.6437936631521025, 4), "0.6438");
    assert_string_equal(sb_real_words(&arena, 123456, 2), "1.2e+05");
    sb_arena_free(&arena);
}

static void bytes_that_are_not_utf8_are_replaced(void **state)
{
    (void)state;
    json_t *text = sb_json_text("\xC3\xA9 \xE9 \xC0\x80 \xE2\x82");
    assert_string_equal(json_string_value(text), "\u00E9 \uFFFD \uFFFD\uFFFD \uFFFD\uFFFD");
    json_decref(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_rank_first_then_weight_then_cause),
        cmocka_unit_test(one_finding_keeps_the_weightiest_line_and_lists_the_rest),
        cmocka_unit_test(places_on_one_line_merge_and_the_weightiest_gives_the_column),
        cmocka_unit_test(numbers_survive_as_doubles),
        cmocka_unit_test(numbers_are_shown_as_python_would),
        cmocka_unit_test(bytes_that_are_not_utf8_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
