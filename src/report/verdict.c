#include "report/verdict.h"

#include "report/cause.h"
#include "report/json.h"
#include "report/source.h"

const sb_account_info sb_accounts[SB_ACCOUNT_COUNT] = {
    [SB_ACCOUNT_ANOTHER_METHOD] = {"another-method", "unexplained"},
    [SB_ACCOUNT_SAME] = {"same", "same"},
    [SB_ACCOUNT_REPRODUCED] = {"reproduced", "reproduced"},
    [SB_ACCOUNT_WITHIN_SPREAD] = {"within-spread", "within-spread"},
    [SB_ACCOUNT_ACCEPTED] = {"accepted", "unexplained"},
    [SB_ACCOUNT_ARRIVAL_ORDER] = {"arrival-order", "unknown"},
    [SB_ACCOUNT_UNKNOWN] = {"unknown", "unknown"},
    [SB_ACCOUNT_NARROWING] = {"narrowing", "unexplained", true},
    [SB_ACCOUNT_UNEXPLAINED] = {"unexplained", "unexplained", true},
    [SB_ACCOUNT_FAULT] = {"fault", "unknown"},
    [SB_ACCOUNT_LOGIC] = {"logic", "unexplained", true},
};

static sb_account account_of(const json_t *result)
{
    for (sb_account account = 0; account < SB_ACCOUNT_COUNT; account++)
        if (strcmp(sb_json_string_or(result, "verdict", ""), sb_accounts[account].name) == 0)
            return account;
    return SB_ACCOUNT_UNKNOWN;
}

static bool is_expected(const json_t *result)
{
    return strcmp(sb_json_string_or(result, "found", ""), "expected") == 0;
}

// A whole array says more than one of its elements, and then a larger gap more than a smaller.
bool sb_matters_more(const json_t *one, const json_t *other)
{
    if (account_of(one) != account_of(other))
        return account_of(one) > account_of(other);
    if (sb_json_integer(one, "compared") != sb_json_integer(other, "compared"))
        return sb_json_integer(one, "compared") > sb_json_integer(other, "compared");
    return sb_json_real_value(json_object_get(one, "absolute")) >
           sb_json_real_value(json_object_get(other, "absolute"));
}

void sb_choose_cpu_result(json_t *report, json_t *findings)
{
    json_t *leading = NULL, *expected = NULL, *each = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(report, "cpu_results"), index, each) {
        leading = !leading || sb_matters_more(each, leading) ? each : leading;
        expected = is_expected(each) && (!expected || sb_matters_more(each, expected)) ? each : expected;
    }
    json_object_set(report, "cpu_result", leading ?: json_null());
    if (expected) {
        json_t *copy = json_copy(expected);
        json_object_set_new(copy, "verdict", json_string(sb_accounts[account_of(expected)].expect_name));
        json_object_set_new(report, "expect", copy);
    }
    json_array_foreach (findings, index, each) {
        sb_cause cause = sb_cause_of(each);
        if (leading && sb_accounts[account_of(leading)].is_beyond_rounding && !sb_cause_is_fault(cause) &&
            cause != SB_CAUSE_NARROWING)
            json_object_set_new(each, "explains_gap", json_false());
    }
}

bool sb_is_beside_the_gap(const json_t *finding)
{
    return json_is_false(json_object_get(finding, "explains_gap"));
}

static bool has_fault(const json_t *report)
{
    return sb_is_fault(json_array_get(json_object_get(report, "findings"), 0));
}

const char *sb_verdict_of(const json_t *report)
{
    const json_t *result = json_object_get(report, "cpu_result"), *findings = json_object_get(report, "findings");
    sb_account account = json_is_object(result) ? account_of(result) : SB_ACCOUNT_SAME;
    if (has_fault(report))
        return "fault";
    if (json_array_size(json_object_get(report, "errors")) || json_object_get(report, "failure") ||
        sb_json_integer(report, "checked") + sb_json_integer(report, "passed_over") <
            sb_json_integer(report, "launches") ||
        account == SB_ACCOUNT_UNKNOWN || account == SB_ACCOUNT_UNEXPLAINED)
        return "incomplete";
    bool differs = account != SB_ACCOUNT_SAME && account != SB_ACCOUNT_ANOTHER_METHOD;
    for (size_t i = 0; i < json_array_size(findings); i++)
        differs |= !sb_cause_is_fault(sb_cause_of(json_array_get(findings, i)));
    return differs ? "difference" : "same";
}

bool sb_leaves_gap_unexplained(const json_t *report)
{
    const json_t *result = json_object_get(report, "cpu_result");
    const char *found = sb_json_string_or(result, "found", "");
    return (strcmp(found, "tested") == 0 || strcmp(found, "subtracted") == 0) &&
           account_of(result) == SB_ACCOUNT_UNEXPLAINED && !json_is_true(json_object_get(result, "small"));
}

static void add_sentence(sb_arena *arena, sb_words *sentences, const char *sentence)
{
    if (*sentence)
        SB_PUSH(arena, *sentences, sentence);
}

static sb_opening opening_without_result(const json_t *report)
{
    if (has_fault(report))
        return (sb_opening){"Your program has a fault.", "No CPU result was compared; --expect FILE gives one."};
    if (!sb_json_integer(report, "launches") || json_array_size(json_object_get(report, "errors")))
        return (sb_opening){"", ""};
    return (sb_opening){"No CPU result was compared.",
                        json_object_get(report, "failure")
                            ? "The program may have failed before it came to one."
                            : "To learn what explains a gap, have the program compare its GPU and CPU results or print "
                              "them side by side, or save the CPU's and add --expect FILE."};
}

// How the findings that follow stand to the result, where its own sentences do not say.
static const char *findings_words(const json_t *report, sb_account account)
{
    if (account == SB_ACCOUNT_FAULT)
        return has_fault(report) ? "Mend that first, and ask again." : "That fault is suppressed.";
    if (has_fault(report) || !json_array_size(json_object_get(report, "findings")))
        return "";
    return account == SB_ACCOUNT_SAME ? "What is found below does not show in this result, but may on another run."
           : account == SB_ACCOUNT_ANOTHER_METHOD ? "What is found below is not what explains it."
                                                  : "";
}

sb_opening sb_opening_of(sb_arena *arena, const json_t *report)
{
    const json_t *result = json_object_get(report, "cpu_result");
    if (!json_is_object(result))
        return opening_without_result(report);
    const char *headline = sb_json_string_or(result, "message", "");
    sb_words sentences = {0};
    if (has_fault(report) && account_of(result) < SB_ACCOUNT_FAULT) {
        add_sentence(arena, &sentences, headline);
        headline = "Your program has a fault, though this run's result does not show it.";
    }
    add_sentence(arena, &sentences, sb_json_string_or(result, "explanation", ""));
    add_sentence(arena, &sentences, findings_words(report, account_of(result)));
    sb_place place = sb_json_place(result);
    bool is_printed = strcmp(sb_json_string_or(result, "found", ""), "printed") == 0;
    if (place.file)
        add_sentence(arena, &sentences,
                     sb_arena_format(arena, "Your program %s the two at %s.", is_printed ? "prints" : "compares",
                                     sb_place_words(arena, place)));
    size_t count = json_array_size(json_object_get(report, "cpu_results"));
    if (count > 1 && account_of(result) != SB_ACCOUNT_SAME)
        add_sentence(arena, &sentences, sb_arena_format(arena, "Of %zu comparisons, this one matters most.", count));
    return (sb_opening){headline, sb_words_join(arena, sentences, " ")};
}
