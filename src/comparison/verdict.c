#include "comparison/verdict.h"

#include "comparison/differences.h"
#include "comparison/gap.h"
#include "report/cause.h"
#include "report/json.h"
#include "report/phrase.h"

#include <float.h>

static bool has_fault(const sb_inquiry *inquiry)
{
    const json_t *entries = json_object_get(inquiry->report, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (sb_is_fault(json_array_get(entries, i)))
            return true;
    return false;
}

static bool is_expected(const sb_comparison *comparison)
{
    return comparison->kept.pair.pairing == SB_PAIRING_EXPECTED;
}

static double relative_gap(const sb_comparison *comparison)
{
    return comparison->weighed.gap / comparison->weighed.scale;
}

// The versions of memory do not follow a value through the host, so they are the CPU's only up to there.
static bool may_pass_through_host(const sb_inquiry *inquiry, const sb_download *result)
{
    SB_EACH (download, inquiry->downloads.list)
        if ((*download)->version_count > 1 && (*download)->launch < result->launch)
            return true;
    return false;
}

static sb_account account_of(const sb_comparison *comparison)
{
    const sb_weighed_gap *weighed = &comparison->weighed;
    if (weighed->reach != SB_REACH_BEYOND)
        return weighed->reach == SB_REACH_REPRODUCED ? SB_ACCOUNT_REPRODUCED : SB_ACCOUNT_WITHIN_SPREAD;
    return is_expected(comparison) && !weighed->download->is_whole ? SB_ACCOUNT_UNKNOWN : SB_ACCOUNT_UNEXPLAINED;
}

// --expect promises to say whether the CPU's arithmetic reproduces the result, so it asks more than the program's own
// pairs do.
static bool is_worth_second_run(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    const sb_weighed_gap *weighed = &comparison->weighed;
    if (weighed->reach == SB_REACH_REPRODUCED)
        return false;
    if (is_expected(comparison) && (!weighed->download->is_whole || may_pass_through_host(inquiry, weighed->download)))
        return true;
    return weighed->reach != SB_REACH_WITHIN && !comparison->lacks_cpu_code;
}

// An array that holds the same values in any order of the atomics cannot differ from the CPU's in more than order.
static bool depends_on_arrival(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    const sb_download *download = comparison->weighed.download;
    const json_t *entries = json_object_get(inquiry->report, "entries");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i), *is_permuted = json_object_get(entry, "permuted");
        if (is_permuted &&
            (!download || strcmp(sb_json_string_or(entry, "array", download->name), download->name) == 0) &&
            (json_is_false(is_permuted) || sb_is_permutation(&comparison->kept.pair)))
            return true;
    }
    return false;
}

// A program often holds the same two arrays against each other twice in a row, to count and to measure.
static sb_weighed_gap weigh(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    const sb_comparison *last =
        inquiry->comparisons.count ? &inquiry->comparisons.items[inquiry->comparisons.count - 1] : NULL;
    const sb_pair *pair = &comparison->kept.pair;
    if (last && last->kept.differing && !is_expected(comparison) && last->kept.pair.precision == pair->precision &&
        sb_has_same_values(&last->kept.pair, pair))
        return last->weighed;
    return sb_weigh_gap(&inquiry->downloads, pair, comparison->alignment, NULL);
}

static void judge(sb_inquiry *inquiry, sb_comparison comparison)
{
    const sb_pair *pair = &comparison.kept.pair;
    comparison.account = SB_ACCOUNT_SAME;
    if (comparison.kept.differing) {
        comparison.weighed = weigh(inquiry, &comparison);
        bool is_rounding = comparison.weighed.reach <= SB_REACH_WITHIN;
        if (has_fault(inquiry) && (!is_rounding || is_expected(&comparison))) {
            comparison.account = SB_ACCOUNT_FAULT;
        } else if (pair->judgement == SB_JUDGEMENT_ACCEPTED && !is_rounding) {
            comparison.account = SB_ACCOUNT_ACCEPTED;
        } else if (!is_rounding && depends_on_arrival(inquiry, &comparison)) {
            comparison.account = SB_ACCOUNT_ARRIVAL_ORDER;
        } else if (json_array_size(json_object_get(inquiry->report, "errors")) && !is_rounding) {
            comparison.account = SB_ACCOUNT_UNKNOWN;
        } else {
            comparison.account = account_of(&comparison);
            comparison.is_open = is_worth_second_run(inquiry, &comparison);
        }
    }
    SB_PUSH(inquiry->arena, inquiry->comparisons, comparison);
}

// A program that accepts a gap may go on to print it, or some total of the two results.
static bool is_accepted_elsewhere(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    const sb_pair *pair = &comparison->kept.pair;
    bool is_summary = pair->count == 1 && pair->pairing == SB_PAIRING_PRINTED;
    SB_EACH (other, inquiry->comparisons)
        if (other->account == SB_ACCOUNT_ACCEPTED && other->kept.pair.judgement == SB_JUDGEMENT_ACCEPTED &&
            ((is_summary && relative_gap(comparison) <= relative_gap(other)) || sb_is_part_of(pair, &other->kept.pair)))
            return true;
    return false;
}

void sb_judge_pairs(sb_inquiry *inquiry)
{
    sb_kept_pairs pairs = sb_read_pairs(inquiry->arena, inquiry->settings->folder);
    SB_EACH (kept, pairs)
        judge(inquiry, (sb_comparison){*kept});
    SB_EACH (each, inquiry->comparisons) {
        if (!each->is_open || each->kept.pair.judgement || !is_accepted_elsewhere(inquiry, each))
            continue;
        each->account = SB_ACCOUNT_ACCEPTED;
        each->is_open = false;
    }
}

void sb_judge_expected(sb_inquiry *inquiry, const char *path, bool is_written_by_program)
{
    sb_words unpaired = {0};
    sb_expectations all = sb_pair_expected(inquiry->arena, path, &inquiry->downloads, &unpaired);
    SB_EACH (each, all) {
        sb_kept_pair kept = {each->pair, each->pair.count};
        for (uint64_t i = 0; i < kept.count; i++)
            kept.differing += sb_gap(each->pair.gpu[i], each->pair.cpu[i]) > 0;
        judge(inquiry, (sb_comparison){kept, each->alignment, !is_written_by_program});
    }
    if (unpaired.count)
        sb_json_append_once(json_object_get(inquiry->report, "unchecked"),
                            sb_json_text(sb_arena_format(
                                inquiry->arena, "%s in %s, for which no result of a kernel was left to compare.",
                                sb_words_list(inquiry->arena, unpaired, " and "), path)));
}

bool sb_needs_second_run(const sb_inquiry *inquiry)
{
    SB_EACH (each, inquiry->comparisons)
        if (each->is_open)
            return true;
    return false;
}

static bool has_account(const sb_inquiry *inquiry, sb_account account)
{
    SB_EACH (each, inquiry->comparisons)
        if (each->account == account)
            return true;
    return false;
}

// Ranks the findings of `narrowing` above the other differences. False if there are none.
static bool promote_narrowing(sb_inquiry *inquiry)
{
    bool has_any = false;
    json_t *entry = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(inquiry->report, "entries"), index, entry) {
        if (sb_cause_of(entry) != SB_CAUSE_NARROWING)
            continue;
        has_any = true;
        double weight = sb_json_real_value(json_object_get(entry, "weight"));
        json_object_set_new(entry, "weight", json_real(fmax(weight, (SB_WEIGHT_LOSS + SB_WEIGHT_USERS_GAP) / 2.0)));
    }
    return has_any;
}

// A total or a sample of a result has the gap of that result, though the locator may not be able to follow it. And a
// float32 value in the kernels explains a gap of float32's size, wherever the CPU result comes from.
void sb_share_findings(sb_inquiry *inquiry)
{
    bool has_logic = has_account(inquiry, SB_ACCOUNT_LOGIC);
    SB_EACH (each, inquiry->comparisons) {
        if (each->account != SB_ACCOUNT_UNEXPLAINED)
            continue;
        bool is_narrow =
            each->kept.pair.precision == SB_PRECISION_DOUBLE && relative_gap(each) <= SB_ROUNDING_ULPS * FLT_EPSILON;
        if (has_logic || (is_narrow && promote_narrowing(inquiry))) {
            each->account = has_logic ? SB_ACCOUNT_LOGIC : SB_ACCOUNT_NARROWING;
            each->remark = NULL;
        }
    }
}
