#include "comparison/results.h"

#include "report/cause.h"
#include "report/json.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define SAY(...) sb_arena_format(about->arena, __VA_ARGS__)

typedef struct subject {
    sb_arena *arena;
    const sb_comparison *comparison;
    const char *gpu, *cpu; // as they stand in a sentence
    sb_words causes, elements;
} subject;

static const char *in_sentence(sb_arena *arena, const char *name, const char *unnamed)
{
    enum { LONGEST = 60 };
    if (!name || strlen(name) > LONGEST || strchr(name, '\n'))
        return unnamed;
    return sb_starts_with(name, "the ") || sb_starts_with(name, "an ") ? name : sb_arena_format(arena, "`%s`", name);
}

// If the versions do not tell the causes apart, they are all those that were found.
static sb_words causes_of(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    const json_t *entries = json_object_get(inquiry->report, "entries");
    unsigned causes = comparison->weighed.causes;
    for (size_t i = 0; !comparison->weighed.causes && i < json_array_size(entries); i++)
        causes |= 1U << sb_cause_of(json_array_get(entries, i));
    sb_words names = {0};
    for (sb_cause cause = 0; comparison->account == SB_ACCOUNT_REPRODUCED && cause < SB_CAUSE_COUNT; cause++)
        if (causes >> cause & 1 && sb_causes[cause].class == SB_CLASS_DIFFERENCE && sb_causes[cause].as_cpu)
            SB_PUSH(inquiry->arena, names, sb_cause_name(cause));
    return names;
}

static uint64_t unexplained_in(const sb_comparison *comparison)
{
    sb_account account = comparison->account;
    bool is_beyond =
        account == SB_ACCOUNT_UNEXPLAINED || account == SB_ACCOUNT_LOGIC || account == SB_ACCOUNT_NARROWING;
    return is_beyond ? comparison->weighed.beyond : 0;
}

static sb_words name_elements(const subject *about)
{
    const sb_comparison *comparison = about->comparison;
    const sb_kept_pair *kept = &comparison->kept;
    const sb_alignment *alignment = &comparison->alignment;
    sb_words elements = {0};
    for (uint64_t i = 0; i < unexplained_in(comparison) && i < SB_MOST_NAMED; i++) {
        uint64_t index = comparison->weighed.named[i];
        const char *name = alignment->download ? sb_download_element(about->arena, alignment->download,
                                                                     sb_aligned_position(alignment, index))
                           : kept->count == 1  ? "it"
                                               : SAY("element %" PRIu64, kept->indices ? kept->indices[index] : index);
        SB_PUSH(about->arena, elements,
                SAY("%s is %.17g on the GPU and %.17g in yours", name, kept->pair.gpu[index], kept->pair.cpu[index]));
    }
    return elements;
}

// "`g` differs from `c` by up to 0.093, in 7 of 1920 values"
static const char *gap_words(const subject *about)
{
    const sb_kept_pair *kept = &about->comparison->kept;
    double gap = about->comparison->weighed.gap;
    const char *size = isinf(gap)                       ? "by a NaN or an infinity"
                       : gap == floor(gap) && gap < 1e9 ? SAY("by %s%.0f", kept->differing > 1 ? "up to " : "", gap)
                                                        : SAY("by %s%.2g", kept->differing > 1 ? "up to " : "", gap);
    const char *extent =
        kept->count > 1 ? SAY(", in %" PRIu64 " of %" PRIu64 " values", kept->differing, kept->count) : "";
    return SAY("%s differs from %s %s%s", about->gpu, about->cpu, size, extent);
}

static const char *message_of(const subject *about)
{
    const sb_comparison *comparison = about->comparison;
    bool is_small = comparison->weighed.is_small;
    const char *lead = NULL;
    switch (comparison->account) {
    case SB_ACCOUNT_SAME:
        return SAY("There is no difference from the CPU: %s equals %s%s.", about->gpu, about->cpu,
                   comparison->alignment.printed ? ", to the digits printed" : "");
    case SB_ACCOUNT_REPRODUCED:
    case SB_ACCOUNT_WITHIN_SPREAD:
        lead = comparison->weighed.reach == SB_REACH_DOUBTFUL ? "Your GPU and CPU results may differ only by rounding"
               : is_small                                     ? "Your GPU and CPU results differ only by rounding"
                          : "Your GPU code and your CPU code compute the same thing, but their arithmetic differs";
        break;
    case SB_ACCOUNT_ACCEPTED: lead = "Your program's own test accepts the gap between its results"; break;
    case SB_ACCOUNT_ANOTHER_METHOD:
        lead = "Your CPU result seems to come from another method, so its gap is not counted as a fault";
        break;
    case SB_ACCOUNT_ARRIVAL_ORDER:
        lead = "Your GPU result depends on the order in which threads reach an atomic";
        break;
    case SB_ACCOUNT_FAULT: lead = "A fault is the likely cause of the gap from your CPU result"; break;
    case SB_ACCOUNT_LOGIC: lead = "Your GPU code and your CPU code compute different things"; break;
    case SB_ACCOUNT_NARROWING: lead = "Your GPU code and your CPU code work in different precisions"; break;
    case SB_ACCOUNT_UNKNOWN: lead = "What explains the gap from your CPU result cannot be told yet"; break;
    case SB_ACCOUNT_UNEXPLAINED:
    case SB_ACCOUNT_COUNT:
        lead = comparison->lacks_cpu_code ? "The two programs compute different things"
                                          : "The gap from your CPU result is unexplained";
    }
    return SAY("%s: %s.", lead, gap_words(about));
}

static const char *share_of_rounding(const subject *about)
{
    const sb_weighed_gap *weighed = &about->comparison->weighed;
    if (!weighed->beyond)
        return "Rounding could give a gap as large.";
    if (weighed->rounding >= weighed->gap)
        return SAY("Rounding could give a gap as large, but not in %" PRIu64 " of those values.", weighed->beyond);
    return weighed->rounding > 0 ? SAY("Rounding accounts for %.0e of that.", weighed->rounding)
                                 : "Rounding accounts for none of that.";
}

static const char *unexplained_words(const subject *about)
{
    const sb_comparison *comparison = about->comparison;
    const sb_weighed_gap *weighed = &comparison->weighed;
    double relative = weighed->gap / weighed->scale;
    const char *hint = weighed->download && weighed->download->is_narrowed
                           ? " The kernels compute it partly in a narrower type than they store it in."
                       : comparison->kept.pair.precision == SB_PRECISION_DOUBLE && relative < 8 * FLT_EPSILON &&
                               relative > FLT_EPSILON / 1024
                           ? " A float32 literal, cast or input would give a gap of this size."
                           : "";
    const char *outcome =
        comparison->lacks_cpu_code || comparison->remark ? "" : " samebits could not find where the two first part.";
    const char *example =
        about->elements.count && comparison->kept.count > 1 ? SAY(" For example, %s.", *about->elements.items) : "";
    return SAY("%s%s%s%s", share_of_rounding(about), example, outcome, hint);
}

static const char *explanation_of(const subject *about)
{
    const sb_comparison *comparison = about->comparison;
    switch (comparison->account) {
    case SB_ACCOUNT_SAME:
    case SB_ACCOUNT_FAULT: return "";
    case SB_ACCOUNT_REPRODUCED:
        return SAY("%s for all of that: with a CPU's arithmetic, the GPU code gives your CPU result %s.",
                   !about->causes.count
                       ? "The GPU's arithmetic accounts"
                       : SAY("The cause%s %s account%s", sb_plural(about->causes.count),
                             sb_words_list(about->arena, about->causes, " and "), about->causes.count == 1 ? "s" : ""),
                   comparison->alignment.printed ? "to the digits printed" : "bit for bit");
    case SB_ACCOUNT_WITHIN_SPREAD:
        return comparison->weighed.reach == SB_REACH_DOUBTFUL
                   ? "Rounding and order could give a gap of this size, but so could a slip or a narrower type."
                   : "Rounding and order account for all of that, though the CPU code fuses, groups or orders its "
                     "operations in a way of its own.";
    case SB_ACCOUNT_ARRIVAL_ORDER: return "No tolerance covers that. Remove the dependence, and ask again.";
    case SB_ACCOUNT_UNKNOWN:
        return comparison->remark ? ""
                                  : "Some launches were not replayed whole. If work was left unchecked, add --all.";
    case SB_ACCOUNT_UNEXPLAINED: return unexplained_words(about);
    case SB_ACCOUNT_ANOTHER_METHOD:
        return SAY("%s The CPU code's operations are not the kernels' in kind and number.", share_of_rounding(about));
    case SB_ACCOUNT_NARROWING: return comparison->weighed.beyond ? share_of_rounding(about) : "";
    default: return share_of_rounding(about);
    }
}

static json_t *json_of(sb_words words)
{
    json_t *texts = json_array();
    SB_EACH (word, words)
        json_array_append_new(texts, sb_json_text(*word));
    return texts;
}

static json_t *describe(const sb_inquiry *inquiry, const sb_comparison *comparison)
{
    static const char *const pairings[] = {[SB_PAIRING_TESTED] = "tested",
                                           [SB_PAIRING_SUBTRACTED] = "subtracted",
                                           [SB_PAIRING_PRINTED] = "printed",
                                           [SB_PAIRING_EXPECTED] = "expected"};
    sb_arena *arena = inquiry->arena;
    const sb_pair *pair = &comparison->kept.pair;
    subject about = {arena, comparison, in_sentence(arena, pair->gpu_name, "the GPU's result"),
                     in_sentence(arena, pair->cpu_name, "the CPU's"), causes_of(inquiry, comparison)};
    about.elements = name_elements(&about);
    const char *explanation = explanation_of(&about);
    if (comparison->remark)
        explanation = sb_arena_format(arena, "%s%s%s", explanation, *explanation ? " " : "", comparison->remark);
    return json_pack(
        "{ss sb sb so? so? so? so? ss sI sI so so so so so sI so}", "verdict", sb_accounts[comparison->account].name,
        "doubtful", comparison->account == SB_ACCOUNT_WITHIN_SPREAD && comparison->weighed.reach == SB_REACH_DOUBTFUL,
        "small", comparison->weighed.is_small, "name", sb_json_text(pair->cpu_name), "array",
        sb_json_text(pair->gpu_name), "file", sb_json_text(pair->place.file), "line",
        pair->place.file ? json_integer(pair->place.line) : NULL, "found", pairings[pair->pairing], "compared",
        (json_int_t)comparison->kept.count, "differing", (json_int_t)comparison->kept.differing, "absolute",
        sb_json_real(comparison->weighed.gap), "rounding",
        sb_json_real(comparison->weighed.reach <= SB_REACH_WITHIN
                         ? comparison->weighed.gap
                         : fmin(comparison->weighed.gap, comparison->weighed.rounding)),
        "message", sb_json_text(message_of(&about)), "explanation", sb_json_text(explanation), "causes",
        json_of(about.causes), "unexplained", (json_int_t)unexplained_in(comparison), "elements",
        json_of(about.elements));
}

static bool is_same_site(const json_t *one, const json_t *other)
{
    const char *keys[] = {"file", "line", "name", "array"};
    for (size_t i = 0; i < SB_COUNT(keys); i++)
        if (!json_equal(json_object_get(one, keys[i]), json_object_get(other, keys[i])))
            return false;
    return true;
}

void sb_report_comparisons(const sb_inquiry *inquiry)
{
    json_t *results = json_array();
    json_object_set_new(inquiry->report, "cpu_results", results);
    SB_EACH (comparison, inquiry->comparisons) {
        json_t *result = describe(inquiry, comparison);
        size_t at = 0;
        while (at < json_array_size(results) && !is_same_site(result, json_array_get(results, at)))
            at++;
        if (at == json_array_size(results))
            json_array_append(results, result);
        else if (sb_matters_more(result, json_array_get(results, at)))
            json_array_set(results, at, result);
        json_decref(result);
    }
}
