#include "experiments/conclusions.h"

#include "experiments/printout.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static sb_conclusion *find(const sb_conclusions *conclusions, sb_cause cause, const char *kernel)
{
    SB_EACH (each, conclusions->list)
        if (each->finding.cause == cause && strcmp(each->finding.kernel, kernel) == 0)
            return each;
    return NULL;
}

static void publish(sb_conclusions *conclusions, const sb_conclusion *conclusion)
{
    sb_finding finding = conclusion->finding;
    if (conclusion->verdict)
        finding.explanation = sb_arena_format(&conclusions->arena, "%s %s", finding.explanation, conclusion->verdict);
    sb_report_add(conclusions->report, &finding);
}

void sb_conclude(sb_conclusions *conclusions, sb_conclusion conclusion)
{
    sb_conclusion *earlier = find(conclusions, conclusion.finding.cause, conclusion.finding.kernel);
    if (earlier) {
        conclusion.most_ulps = earlier->most_ulps;
        conclusion.finding.weight = fmax(conclusion.finding.weight, earlier->finding.weight + 1e-6);
        json_decref(earlier->finding.details);
        *earlier = conclusion;
    } else {
        SB_PUSH(&conclusions->arena, conclusions->list, conclusion);
    }
    publish(conclusions, &conclusion);
}

void sb_note_reference(const sb_kernel *kernel, sb_finding *finding)
{
    if (!kernel->reference)
        json_object_set_new(finding->details, "lacks_twin", json_true());
}

double sb_concluded(const sb_conclusions *conclusions, sb_cause cause, const char *kernel)
{
    const sb_conclusion *found = find(conclusions, cause, kernel);
    return found ? found->finding.weight : 0;
}

double sb_difference_weight(sb_cause cause, double extent)
{
    return sb_causes[cause].weight + log2(extent);
}

bool sb_add_exact_value(sb_conclusions *conclusions, sb_finding *finding, const sb_truth *truth)
{
    int digits = sb_truth_digits(truth), full = truth->type == SB_TYPE_F64 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG + 2;
    sb_value *value = finding->example;
    while (value->key)
        value++;
    if ((!digits && !sb_truth_is_nil(truth)) || sb_causes[finding->cause].is_undefined)
        return false;
    *value = (sb_value){"exact", "exact", .real = truth->number.high, .digits = truth->type == SB_TYPE_F64 ? 0 : full};
    if (!digits) {
        *value = (sb_value){"exact", "exact",
                            sb_arena_format(&conclusions->arena, "to within %.0e", 4 * truth->number.bound)};
    } else if (digits < full) {
        char text[40];
        snprintf(text, sizeof text, "%.*e", digits - 1, value->real);
        *value = (sb_value){"exact", "exact", "the digits that are certain; --bits gives more",
                            .real = strtod(text, NULL), .digits = digits};
    }
    if (conclusions->has_gaps)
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

void sb_complete_examples(sb_conclusions *conclusions, const sb_exact *exact, const sb_overlay *working)
{
    SB_EACH (each, conclusions->list) {
        const sb_allocation *allocation = each->example.allocation;
        sb_truth truth;
        if (allocation &&
            sb_truth_in(each->example, exact, sb_overlay_read(working, allocation), each->example.offset, &truth) &&
            sb_add_exact_value(conclusions, &each->finding, &truth))
            publish(conclusions, each);
        each->example.allocation = NULL;
    }
}

const char *sb_name_in_result(sb_conclusions *conclusions, const sb_host_result *result, size_t offset, sb_type type)
{
    sb_name name = sb_name_result(NULL, result->span.allocation, offset, type);
    return sb_arena_format(&conclusions->arena, "%s%s", name.text, result->is_early ? ", so far" : "");
}

static void take_example(sb_conclusions *conclusions, sb_finding *finding, const sb_host_result *result,
                         const sb_gap *gap)
{
    sb_span span = gap->span;
    size_t offset = gap->offset;
    sb_truth truth;
    sb_value cpu = sb_example_value("cpu", finding->example[1].label, result->cpu + offset, span.type);
    cpu.note = finding->example[1].note;
    memset(finding->example, 0, sizeof finding->example);
    finding->example[0] = sb_example_value("gpu", "GPU", result->gpu + offset, span.type);
    finding->example[1] = cpu;
    finding->element = sb_name_in_result(conclusions, result, offset, span.type);
    if (sb_truth_in(span, result->exact, result->working, offset, &truth))
        sb_add_exact_value(conclusions, finding, &truth);
}

// Only a cause that replays switch can show in the CPU's version of memory.
static sb_suspects suspect_bit(const sb_conclusions *conclusions, const sb_conclusion *conclusion)
{
    return sb_causes[conclusion->finding.cause].replay.change
               ? UINT64_C(1) << (conclusion - conclusions->list.items) % 64
               : 0;
}

sb_suspects sb_suspects_in(const sb_conclusions *conclusions, const char *kernel)
{
    sb_suspects suspects = 0;
    SB_EACH (each, conclusions->list)
        suspects |= strcmp(each->finding.kernel, kernel) == 0 ? suspect_bit(conclusions, each) : 0;
    return suspects;
}

// The sign of a zero is blamed for a difference in value only if nothing else can be.
static sb_suspects likeliest(const sb_conclusions *conclusions, sb_suspects suspects)
{
    sb_suspects others = 0;
    SB_EACH (each, conclusions->list)
        others |= each->finding.weight >= SB_WEIGHT_DIFFERENCE ? suspect_bit(conclusions, each) & suspects : 0;
    return others ? others : suspects;
}

void sb_update_conclusions(sb_conclusions *conclusions, const sb_host_result *result)
{
    sb_gap gap = {0};
    sb_measure_gap(&gap, result->span, result->gpu, result->cpu);
    if (!gap.differing)
        return;
    // With no suspect, the difference came by a way that a launch's arguments do not show.
    sb_suspects suspects = likeliest(conclusions, result->suspects ? result->suspects : UINT64_MAX);
    sb_arena *arena = &conclusions->arena;
    sb_name array = sb_name_results(NULL, result->span.allocation, gap.offset);
    unsigned differences = 0;
    SB_EACH (each, conclusions->list)
        differences += (suspect_bit(conclusions, each) & suspects) != 0;
    SB_EACH (each, conclusions->list) {
        sb_finding *finding = &each->finding;
        if (!(suspect_bit(conclusions, each) & suspects) || gap.ulps <= each->most_ulps)
            continue;
        each->most_ulps = gap.ulps;
        if (finding->weight < SB_WEIGHT_DIFFERENCE)
            finding->weight = sb_difference_weight(finding->cause, gap.weight);
        json_t *details = sb_gap_details(&gap, array.text, result->gpu, result->cpu);
        const char *where = result->place.file
                                ? sb_arena_format(arena, " is copied back at %s", sb_name_place(result->place).text)
                            : result->is_early ? " was last replayed"
                                               : " is complete";
        bool is_same =
            json_equal(json_object_get(details, "histogram"), json_object_get(finding->details, "histogram"));
        each->verdict = is_same
                            ? sb_gap_verdict(arena, &gap)
                            : sb_arena_format(arena, "%s %s%s, %s. %s",
                                              differences > 1 ? "With the other causes that reach it, when" : "When",
                                              sb_quoted_name(array).text, where, sb_gap_words(arena, &gap),
                                              sb_gap_verdict(arena, &gap));
        // With one cause, the result itself is the best example of it.
        if (differences == 1)
            take_example(conclusions, finding, result, &gap);
        json_object_update_new(finding->details, details);
        publish(conclusions, each);
    }
}

void sb_conclusions_free(sb_conclusions *conclusions)
{
    SB_EACH (each, conclusions->list)
        json_decref(each->finding.details);
    sb_arena_free(&conclusions->arena);
}
