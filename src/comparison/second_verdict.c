#include "comparison/second_verdict.h"

#include "base/demangle.h"
#include "comparison/differences.h"
#include "comparison/locate/locate.h"
#include "report/json.h"

enum { MOST_LOCATED = 8 };

typedef struct settling {
    sb_inquiry *inquiry;
    const char *folder, *shortfall;
    sb_kept_pairs pairs;
    sb_downloads downloads;
    SB_LIST(const sb_comparison *) located; // those that the locator has been asked about
    sb_report *found;                       // by its latest call
} settling;

// What the second run made of a pair.
typedef struct repetition {
    bool is_reached;
    sb_reach reach;
    sb_pair pair; // the one that is furthest apart
} repetition;

static bool is_same_text(const char *one, const char *other)
{
    return strcmp(one ?: "", other ?: "") == 0;
}

static bool is_same_site(const sb_pair *one, const sb_pair *other)
{
    return sb_is_same_place(one->place, other->place) && one->place.column == other->place.column &&
           is_same_text(one->gpu_name, other->gpu_name) && is_same_text(one->cpu_name, other->cpu_name);
}

// The first run's evidence serves if the CPU result is the same again, which it is not with fresh random inputs.
static sb_weighed_gap weigh_again(const settling *job, const sb_comparison *first, const sb_pair *second)
{
    const sb_pair *pair = &first->kept.pair;
    if (second->count == pair->count && memcmp(second->cpu, pair->cpu, pair->count * sizeof(double)) == 0)
        return sb_weigh_gap(&job->inquiry->downloads, pair, first->alignment, second->gpu);
    return sb_weigh_gap(&job->inquiry->downloads, second, (sb_alignment){0}, NULL);
}

static repetition repeat_download(const settling *job, const sb_comparison *first)
{
    sb_pair pair = first->kept.pair;
    if (!first->weighed.alignment.download)
        return (repetition){0};
    pair.gpu = sb_gpu_side_again(job->inquiry->arena, &job->downloads, &pair, &first->weighed.alignment);
    return pair.gpu ? (repetition){true, weigh_again(job, first, &pair).reach, pair} : (repetition){0};
}

static repetition repeat_pair(const settling *job, const sb_comparison *first)
{
    repetition found = {.reach = SB_REACH_REPRODUCED};
    double widest = 0;
    SB_EACH (second, job->pairs) {
        if (!is_same_site(&second->pair, &first->kept.pair))
            continue;
        found.is_reached = true;
        if (!second->differing)
            continue;
        sb_weighed_gap weighed = weigh_again(job, first, &second->pair);
        // If the program now accepts what it rejected, the arithmetic made the difference that it cares about.
        bool is_now_accepted =
            second->pair.judgement == SB_JUDGEMENT_ACCEPTED && first->kept.pair.judgement == SB_JUDGEMENT_REJECTED;
        sb_reach reach = is_now_accepted || weighed.reach < SB_REACH_WITHIN ? SB_REACH_WITHIN : weighed.reach;
        if (reach > found.reach || (reach == found.reach && weighed.gap / weighed.scale > widest)) {
            found = (repetition){true, reach, second->pair};
            widest = weighed.gap / weighed.scale;
        }
    }
    return found;
}

// A pair may vanish because its sides agree: the program may print only what differs, and a CPU result that equals an
// upload is taken for an input. Then the downloads tell, if they show agreement, or else all the other pairs do.
static repetition repeat(const settling *job, const sb_comparison *first)
{
    if (first->kept.pair.pairing == SB_PAIRING_EXPECTED)
        return repeat_download(job, first);
    repetition found = repeat_pair(job, first);
    if (found.is_reached)
        return found;
    found = repeat_download(job, first);
    if (found.is_reached && found.reach <= SB_REACH_WITHIN)
        return found;
    bool all_agree = job->pairs.count && !found.is_reached;
    SB_EACH (second, job->pairs)
        all_agree &= !second->differing;
    return (repetition){all_agree, SB_REACH_WITHIN};
}

// The second run takes the threads in order, which also hides a race. So a large gap is put down to rounding only if
// every launch was checked, and some difference in arithmetic was found.
static bool may_hide_fault(const sb_inquiry *inquiry)
{
    const json_t *entries = json_object_get(inquiry->report, "entries");
    bool has_difference = false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        has_difference |= sb_causes[sb_cause_of(json_array_get(entries, i))].as_cpu != SB_NOT_UNDONE;
    return !has_difference ||
           sb_json_integer(inquiry->report, "checked") < sb_json_integer(inquiry->report, "launches");
}

static void accept_rounding(const settling *job, sb_comparison *comparison, sb_reach reach)
{
    if (!comparison->weighed.is_small && comparison->weighed.reach == SB_REACH_BEYOND && may_hide_fault(job->inquiry)) {
        comparison->account = SB_ACCOUNT_UNKNOWN;
        comparison->remark = "The gap goes away with a CPU's arithmetic and the threads in order, so it comes from "
                             "rounding or from a race in work that was not checked.";
        return;
    }
    comparison->account = reach == SB_REACH_REPRODUCED ? SB_ACCOUNT_REPRODUCED : SB_ACCOUNT_WITHIN_SPREAD;
    comparison->weighed.reach = reach;
}

static bool is_chosen(const sb_settings *settings, const json_t *entry)
{
    json_int_t launch = sb_json_integer(entry, "launch");
    return (!settings->kernel || sb_matches_name(settings->kernel, sb_json_string_or(entry, "kernel", ""))) &&
           (!launch || sb_is_chosen_launch(settings, (uint64_t)launch));
}

// The first run may have found the same narrowing, and can tell a literal from a function or a total.
static void take_first_message(const sb_inquiry *inquiry, json_t *entry)
{
    json_t *first = NULL;
    size_t index = 0;
    json_array_foreach (json_object_get(inquiry->report, "entries"), index, first)
        if (sb_cause_of(first) == SB_CAUSE_NARROWING && sb_cause_of(entry) == SB_CAUSE_NARROWING &&
            sb_is_same_place(sb_json_place(first), sb_json_place(entry)))
            json_object_set(entry, "message", json_object_get(first, "message"));
}

// What explains the user's gap ranks above every other difference.
static void take_findings(settling *job, sb_comparison *comparison)
{
    sb_inquiry *inquiry = job->inquiry;
    json_t *saved = sb_need(sb_report_json(job->found)), *entry = NULL;
    size_t index = 0;
    comparison->account = SB_ACCOUNT_NARROWING;
    json_array_foreach (json_object_get(saved, "entries"), index, entry) {
        comparison->account = sb_is_fault(entry) ? SB_ACCOUNT_LOGIC : comparison->account;
        take_first_message(inquiry, entry);
        // Of findings with one cause and kernel, the one for the largest result leads.
        json_object_set_new(entry, "weight", json_real(SB_WEIGHT_USERS_GAP - (double)job->located.count));
        if (is_chosen(inquiry->settings, entry))
            json_array_append(json_object_get(inquiry->report, "entries"), entry);
        else
            comparison->remark =
                sb_arena_format(inquiry->arena, "They part in %s, where --kernel or --launch leaves it out.",
                                sb_json_string_or(entry, "kernel", "a kernel"));
    }
    json_decref(saved);
}

// The locator allows for the worst that rounding could do, which a small slip need not exceed. So its word is final
// only where the first run has seen rounding grow as large as the gap.
static void allow_rounding(sb_comparison *comparison)
{
    sb_weighed_gap *weighed = &comparison->weighed;
    if (weighed->is_measured && weighed->is_small) {
        comparison->remark = "The two computations stay close at every step, so the rest is the CPU code's own "
                             "rounding, or a slip as small as that.";
        return;
    }
    comparison->account = SB_ACCOUNT_WITHIN_SPREAD;
    weighed->reach = weighed->reach == SB_REACH_DOUBTFUL && !weighed->is_small ? SB_REACH_WITHIN : SB_REACH_DOUBTFUL;
}

static void allow_another_method(sb_comparison *comparison)
{
    comparison->account = SB_ACCOUNT_ANOTHER_METHOD;
    if (comparison->kept.pair.judgement == SB_JUDGEMENT_REJECTED)
        comparison->remark = "Your own test rejects the gap, so a slip is not ruled out.";
}

static void locate(settling *job, sb_comparison *comparison, sb_pair pair)
{
    SB_PUSH(job->inquiry->arena, job->located, comparison);
    sb_report_free(job->found);
    job->found = sb_report_new();
    if (comparison->weighed.may_be_narrowed && pair.precision != SB_PRECISION_INTEGER)
        pair.precision = pair.precision == SB_PRECISION_HALF ? SB_PRECISION_SINGLE : SB_PRECISION_DOUBLE;
    sb_location_outcome outcome = sb_locate_gap(sb_need(job->found), job->folder, &pair);
    if (outcome == SB_LOCATED)
        take_findings(job, comparison);
    else if (outcome == SB_ONLY_ROUNDING && !job->shortfall)
        allow_rounding(comparison);
    else if (outcome == SB_ANOTHER_METHOD && comparison->weighed.reach == SB_REACH_BEYOND)
        allow_another_method(comparison);
}

// A program often holds the same results against each other in several places.
static bool inherit(const settling *job, sb_comparison *comparison)
{
    SB_EACH (each, job->located) {
        const sb_comparison *other = *each;
        bool is_expected = comparison->kept.pair.pairing == SB_PAIRING_EXPECTED;
        if ((is_expected && other->account == SB_ACCOUNT_ANOTHER_METHOD) ||
            !sb_is_part_of(&comparison->kept.pair, &other->kept.pair))
            continue;
        comparison->account = other->account;
        comparison->remark = other->remark;
        comparison->weighed.reach = other->weighed.reach;
        return true;
    }
    return false;
}

static void settle(settling *job, sb_comparison *comparison)
{
    comparison->is_open = false;
    repetition again = repeat(job, comparison);
    if (again.is_reached && again.reach <= SB_REACH_WITHIN && !job->shortfall) {
        accept_rounding(job, comparison, again.reach);
        return;
    }
    if (comparison->weighed.reach == SB_REACH_WITHIN || inherit(job, comparison))
        return;
    if (!again.is_reached && !job->shortfall && !comparison->lacks_cpu_code)
        comparison->remark = "A second run did not come to this comparison.";
    else if (job->folder && !comparison->lacks_cpu_code && job->located.count < MOST_LOCATED)
        locate(job, comparison, again.reach > SB_REACH_WITHIN ? again.pair : comparison->kept.pair);
    if (comparison->account != SB_ACCOUNT_LOGIC && comparison->account != SB_ACCOUNT_NARROWING)
        comparison->remark = comparison->remark ?: job->shortfall;
}

// Whole arrays tell the locator more than their elements and totals do, and floats more than integers.
static uint64_t worth(const sb_comparison *comparison)
{
    return comparison->kept.pair.precision == SB_PRECISION_INTEGER && comparison->kept.count > 4
               ? 4
               : comparison->kept.count;
}

static sb_comparison *largest_open(const sb_inquiry *inquiry)
{
    sb_comparison *largest = NULL;
    SB_EACH (each, inquiry->comparisons)
        if (each->is_open && (!largest || worth(each) > worth(largest)))
            largest = each;
    return largest;
}

static void settle_all(void *context)
{
    settling *job = context;
    if (job->folder) {
        job->pairs = sb_read_pairs(job->inquiry->arena, job->folder);
        sb_downloads_open(job->inquiry->arena, job->folder, &job->downloads);
    }
    for (sb_comparison *next; (next = largest_open(job->inquiry));)
        settle(job, next);
}

static void release(void *context)
{
    settling *job = context;
    sb_report_free(job->found);
    sb_downloads_close(&job->downloads);
}

void sb_judge_second_run(sb_inquiry *inquiry, const char *folder, const char *shortfall)
{
    sb_finally(settle_all, release, &(settling){inquiry, folder, shortfall});
}
