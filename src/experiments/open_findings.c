#include "experiments/open_findings.h"

#include "experiments/printout.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static sb_open_finding *find(const sb_open_findings *findings, sb_cause cause, const char *kernel)
{
    SB_EACH (each, findings->list)
        if (each->finding.cause == cause && strcmp(each->finding.kernel, kernel) == 0)
            return each;
    return NULL;
}

static void publish(sb_open_findings *findings, const sb_open_finding *open)
{
    sb_finding finding = open->finding;
    if (open->verdict)
        finding.explanation = sb_arena_format(&findings->arena, "%s %s", finding.explanation, open->verdict);
    sb_report_add(findings->report, &finding);
}

void sb_add_finding(sb_open_findings *findings, sb_open_finding open)
{
    sb_open_finding *earlier = find(findings, open.finding.cause, open.finding.kernel);
    if (earlier) {
        open.most_ulps = earlier->most_ulps;
        open.finding.weight = fmax(open.finding.weight, earlier->finding.weight + 1e-6);
        json_decref(earlier->finding.details);
        *earlier = open;
    } else {
        SB_PUSH(&findings->arena, findings->list, open);
    }
    publish(findings, &open);
}

void sb_note_reference(const sb_kernel *kernel, sb_finding *finding)
{
    if (!kernel->reference)
        json_object_set_new(finding->details, "lacks_twin", json_true());
}

double sb_finding_weight(const sb_open_findings *findings, sb_cause cause, const char *kernel)
{
    const sb_open_finding *found = find(findings, cause, kernel);
    return found ? found->finding.weight : 0;
}

double sb_difference_weight(sb_cause cause, double extent)
{
    return sb_causes[cause].weight + log2(extent);
}

bool sb_add_exact_value(sb_open_findings *findings, sb_finding *finding, const sb_truth *truth)
{
    int digits = sb_truth_digits(truth), full = truth->type == SB_TYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG + 2;
    sb_value *value = finding->example;
    while (value->key)
        value++;
    if ((!digits && !sb_truth_is_nil(truth)) || sb_causes[finding->cause].is_undefined)
        return false;
    *value = (sb_value){"exact", "exact", .real = truth->number.high, .digits = truth->type == SB_TYPE_F64 ? 0 : full};
    if (!digits) {
        *value =
            (sb_value){"exact", "exact", sb_arena_format(&findings->arena, "to within %.0e", 4 * truth->number.bound)};
    } else if (digits < full) {
        char text[40];
        snprintf(text, sizeof text, "%.*e", digits - 1, value->real);
        *value = (sb_value){"exact", "exact", "the digits that are certain; --bits gives more",
                            .real = strtod(text, NULL), .digits = digits};
    }
    if (findings->is_partial)
        value->note = "if the launches that were not replayed lost nothing";
    return true;
}

bool sb_truth_in(sb_span span, const sb_exact *exact, const uint8_t *working, size_t offset, sb_truth *truth)
{
    if (exact && sb_is_composite(span.type))
        return sb_exact_total(exact, span.allocation, working, offset, truth);
    return exact && sb_exact_at(exact, span.allocation, working, offset, truth) &&
           truth->type == (span.type == SB_TYPE_WIDENED ? SB_TYPE_F64 : span.type) && !truth->is_remainder;
}

void sb_complete_examples(sb_open_findings *findings, const sb_exact *exact, const sb_overlay *working)
{
    SB_EACH (each, findings->list) {
        const sb_allocation *allocation = each->example.allocation;
        sb_truth truth;
        if (allocation &&
            sb_truth_in(each->example, exact, sb_overlay_read(working, allocation), each->example.offset, &truth) &&
            sb_add_exact_value(findings, &each->finding, &truth))
            publish(findings, each);
        each->example.allocation = NULL;
    }
}

const char *sb_name_in_result(sb_open_findings *findings, const sb_host_result *result, size_t offset, sb_type type)
{
    sb_name name = sb_name_result(NULL, result->span.allocation, offset, type);
    return sb_arena_format(&findings->arena, "%s%s", name.text, result->is_early ? ", so far" : "");
}

static void take_example(sb_open_findings *findings, sb_finding *finding, const sb_host_result *result,
                         const sb_difference *difference)
{
    sb_span span = difference->span;
    size_t offset = difference->offset;
    sb_truth truth;
    sb_value cpu = sb_example_value("cpu", finding->example[1].label, result->cpu + offset, span.type);
    cpu.note = finding->example[1].note;
    memset(finding->example, 0, sizeof finding->example);
    finding->example[0] = sb_example_value("gpu", "GPU", result->gpu + offset, span.type);
    finding->example[1] = cpu;
    finding->element = sb_name_in_result(findings, result, offset, span.type);
    if (sb_truth_in(span, result->exact, result->working, offset, &truth))
        sb_add_exact_value(findings, finding, &truth);
}

// The CPU's version of memory shows only the causes that have a behaviour to switch.
static sb_suspects suspect_bit(const sb_open_findings *findings, const sb_open_finding *open)
{
    return sb_causes[open->finding.cause].replay.change ? UINT64_C(1) << (open - findings->list.items) % 64 : 0;
}

sb_suspects sb_suspects_in(const sb_open_findings *findings, const char *kernel)
{
    sb_suspects suspects = 0;
    SB_EACH (each, findings->list)
        suspects |= strcmp(each->finding.kernel, kernel) == 0 ? suspect_bit(findings, each) : 0;
    return suspects;
}

// The sign of a zero is blamed for a difference in value only if nothing else can be.
static sb_suspects likeliest(const sb_open_findings *findings, sb_suspects suspects)
{
    sb_suspects others = 0;
    SB_EACH (each, findings->list)
        others |= each->finding.weight >= SB_WEIGHT_DIFFERENCE ? suspect_bit(findings, each) & suspects : 0;
    return others ? others : suspects;
}

void sb_update_findings(sb_open_findings *findings, const sb_host_result *result)
{
    sb_difference difference = {0};
    sb_measure_difference(&difference, result->span, result->gpu, result->cpu);
    if (!difference.differing)
        return;
    // With no suspect, the difference came through memory that is not an argument of the launch, so all are suspects.
    sb_suspects suspects = likeliest(findings, result->suspects ? result->suspects : UINT64_MAX);
    sb_arena *arena = &findings->arena;
    sb_name array = sb_name_results(NULL, result->span.allocation, difference.offset);
    unsigned differences = 0;
    SB_EACH (each, findings->list)
        differences += (suspect_bit(findings, each) & suspects) != 0;
    SB_EACH (each, findings->list) {
        sb_finding *finding = &each->finding;
        if (!(suspect_bit(findings, each) & suspects) || difference.ulps <= each->most_ulps)
            continue;
        each->most_ulps = difference.ulps;
        if (finding->weight < SB_WEIGHT_DIFFERENCE)
            finding->weight = sb_difference_weight(finding->cause, difference.weight);
        json_t *details = sb_difference_details(&difference, array.text, result->gpu, result->cpu);
        const char *where = result->place.file
                                ? sb_arena_format(arena, " is copied back at %s", sb_name_place(result->place).text)
                            : result->is_early ? " was last replayed"
                                               : " is complete";
        bool is_same =
            json_equal(json_object_get(details, "histogram"), json_object_get(finding->details, "histogram"));
        each->verdict =
            is_same ? sb_difference_verdict(arena, &difference)
                    : sb_arena_format(arena, "%s %s%s, %s. %s",
                                      differences > 1 ? "With the other causes that reach it, when" : "When",
                                      sb_quoted_name(array).text, where, sb_difference_words(arena, &difference),
                                      sb_difference_verdict(arena, &difference));
        // With one cause, the result itself is the best example of it.
        if (differences == 1)
            take_example(findings, finding, result, &difference);
        json_object_update_new(finding->details, details);
        publish(findings, each);
    }
}

void sb_open_findings_free(sb_open_findings *findings)
{
    SB_EACH (each, findings->list)
        json_decref(each->finding.details);
    sb_arena_free(&findings->arena);
}
