#include "experiments/expectation.h"

#include "analysis/common/naming.h"
#include "base/words.h"
#include "experiments/behaviours.h"

#include <inttypes.h>

// Another valid way to compute a value may have a rounding error of up to SLACK times the largest that was seen.
enum { SLACK = 8, MOST_NAMED = 5 };

typedef struct comparison {
    sb_expectation *expectation;
    const sb_versions *versions;
    const sb_host_result *result;
    sb_arena arena;
    bool is_trusted;
} comparison;

// The file is read when first needed, which spares the program's processes that launch nothing.
static size_t expected_count(sb_expectation *expectation)
{
    if (!expectation->array.bytes)
        expectation->array = sb_load_array(&expectation->arena, expectation->path, false);
    return expectation->array.layout.count;
}

static double expected_at(const comparison *with, size_t index)
{
    const sb_loaded *array = &with->expectation->array;
    return sb_element_value(array->bytes + index * sb_bytes_of(array->type), array->type);
}

// Where the expected array's element lies in the device's, which Numba may keep in column-major order.
static size_t offset_of(const comparison *with, size_t index)
{
    sb_span span = with->result->span;
    const sb_array_view *view = &span.allocation->array;
    size_t offset = 0, count = 1, rest = index;
    for (uint32_t d = view->dimensions; d-- > 0 && view->shape[d] > 0;) {
        offset += rest % (size_t)view->shape[d] * (size_t)view->strides[d];
        rest /= (size_t)view->shape[d];
        count *= (size_t)view->shape[d];
    }
    bool fits = view->dimensions > 1 && count == with->expectation->array.layout.count &&
                offset <= span.size - sb_bytes_of(span.type);
    return span.offset + (fits ? offset : index * sb_bytes_of(span.type));
}

// PTX stores signed and unsigned integers alike, so the expected array says which they are.
static bool has_same_integers(const comparison *with)
{
    sb_type expected = with->expectation->array.type, found = with->result->span.type;
    return !sb_is_floating(expected) && !sb_is_floating(found) && sb_bytes_of(expected) == sb_bytes_of(found);
}

static double value_at(const comparison *with, const uint8_t *bytes, size_t index)
{
    return sb_element_value(bytes + offset_of(with, index),
                            has_same_integers(with) ? with->expectation->array.type : with->result->span.type);
}

static double distance_between(double a, double b)
{
    return a == b || (isnan(a) && isnan(b)) ? 0 : isnan(a - b) ? INFINITY : fabs(a - b);
}

static bool reproduces(const comparison *with, const uint8_t *bytes)
{
    const sb_loaded *array = &with->expectation->array;
    size_t size = sb_bytes_of(array->type);
    bool by_bytes = has_same_integers(with); // doubles cannot tell large integers apart
    for (size_t i = 0; i < array->layout.count; i++)
        if (by_bytes ? memcmp(bytes + offset_of(with, i), array->bytes + i * size, size) != 0
                     : distance_between(value_at(with, bytes, i), expected_at(with, i)) != 0)
            return false;
    return true;
}

static int changes_in(const sb_version *version)
{
    return __builtin_popcount(version->behaviours) + version->adds_serially;
}

static const sb_version *simplest_match(const comparison *with)
{
    const sb_version *best = NULL;
    for (const sb_version *each = with->versions->list; each < with->versions->list + with->versions->count; each++)
        if ((!best || changes_in(each) < changes_in(best)) &&
            reproduces(with, sb_overlay_read(&each->overlay, with->result->span.allocation)))
            best = each;
    return best;
}

// The one serial version has every behaviour changed; those that make no difference to this array are not its causes.
static unsigned needed_behaviours(const comparison *with, const sb_version *match)
{
    const sb_allocation *allocation = with->result->span.allocation;
    const sb_version *list = with->versions->list;
    unsigned needed = match->behaviours;
    for (const sb_version *each = list; match->adds_serially && each < match; each++)
        if (__builtin_popcount(each->behaviours) == SB_BEHAVIOUR_COUNT - 1 &&
            memcmp(sb_overlay_read(&each->overlay, allocation), sb_overlay_read(&list->overlay, allocation),
                   allocation->size) == 0)
            needed &= each->behaviours;
    return needed;
}

// The largest distance of any version of an element from `centre`, or its sensitivity to the inputs if that is larger.
static double spread_at(const comparison *with, size_t index, double *centre)
{
    const sb_host_result *result = with->result;
    sb_truth truth = {0};
    bool is_known = sb_truth_in(result->span, result->exact, result->working, offset_of(with, index), &truth);
    *centre = is_known ? truth.number.high : value_at(with, result->gpu, index);
    double spread = fmax(fabs(truth.number.drift), distance_between(value_at(with, result->gpu, index), *centre));
    for (const sb_version *each = with->versions->list; each < with->versions->list + with->versions->count; each++)
        spread = fmax(
            spread,
            distance_between(value_at(with, sb_overlay_read(&each->overlay, result->span.allocation), index), *centre));
    return spread;
}

static json_t *unexplained_elements(const comparison *with, uint64_t *count)
{
    const sb_host_result *result = with->result;
    const sb_loaded *array = &with->expectation->array;
    double epsilon = fmax(sb_is_floating(array->type) ? sb_epsilon_of(array->type) : 0,
                          sb_is_floating(result->span.type) ? sb_epsilon_of(result->span.type) : 0);
    // An element's errors may cancel by chance in every version, so the array's typical spread is a lower bound.
    double log_total = 0, rounded = 0, centre;
    for (size_t i = 0; i < array->layout.count && epsilon > 0; i++) {
        double spread = spread_at(with, i, &centre) / fabs(centre);
        log_total += spread > 0 && isfinite(spread) ? log(spread) : 0;
        rounded += spread > 0 && isfinite(spread);
    }
    double typical = fmax(epsilon, rounded > 0 ? exp(log_total / rounded) : 0);
    json_t *elements = json_array();
    for (size_t i = 0; i < array->layout.count; i++) {
        double spread = spread_at(with, i, &centre), gpu = value_at(with, result->gpu, i),
               expected = expected_at(with, i);
        if (distance_between(expected, gpu) == 0 ||
            distance_between(expected, centre) <= (epsilon > 0 ? SLACK * fmax(spread, typical * fabs(centre)) : spread))
            continue;
        const sb_allocation *allocation = result->span.allocation;
        if ((*count)++ < MOST_NAMED)
            json_array_append_new(
                elements, json_sprintf("%s is %.17g on the GPU and %.17g in yours",
                                       sb_name_element(NULL, allocation, allocation->address + offset_of(with, i),
                                                       (unsigned)sb_bytes_of(result->span.type))
                                           .text,
                                       gpu, expected));
    }
    return elements;
}

static const char *join(sb_arena *arena, const json_t *texts, const char *separator)
{
    sb_words words = {0};
    for (size_t i = 0; i < json_array_size(texts); i++)
        SB_PUSH(arena, words, json_string_value(json_array_get(texts, i)));
    return sb_words_join(arena, words, separator);
}

static void compare(void *context)
{
    comparison *with = context;
    sb_arena *arena = &with->arena;
    const sb_allocation *allocation = with->result->span.allocation;
    sb_name name = sb_name_array(NULL, allocation, allocation->address + with->result->span.offset);
    const sb_version *match = with->is_trusted ? simplest_match(with) : NULL;
    const char *verdict, *message, *explanation = "";
    json_t *causes = json_array(), *elements = NULL;
    uint64_t count = 0;
    if (reproduces(with, with->result->gpu)) {
        verdict = "same";
        message = sb_arena_format(arena, "the GPU's %s has the same bits.", name.text);
    } else if (!with->is_trusted) {
        verdict = "unknown";
        message = sb_arena_format(arena, "it differs from %s, and the causes cannot be told yet.", name.text);
        explanation = "A launch behind that array had a fault, or was not replayed whole. Mend the faults, and add "
                      "--all if any work was left unchecked.";
    } else if (match) {
        for (sb_behaviour each = 0; each < SB_BEHAVIOUR_COUNT; each++)
            if (needed_behaviours(with, match) >> each & 1)
                json_array_append_new(causes, json_string(sb_cause_name(sb_behaviour_cause(each))));
        if (match->adds_serially)
            json_array_append_new(causes, json_string(sb_cause_name(SB_CAUSE_ORDER)));
        verdict = "reproduced";
        message = sb_arena_format(arena, "%s account%s for the whole gap.", join(arena, causes, " and "),
                                  json_array_size(causes) == 1 ? "s" : "");
        explanation = sb_arena_format(
            arena, "With that changed to the CPU's way and nothing else, the GPU program gives your %s bit for bit.",
            name.text);
    } else {
        elements = unexplained_elements(with, &count);
        verdict = count ? "unexplained" : "within-spread";
        message = count ? sb_arena_format(arena,
                                          "rounding and order cannot account for its gap from %s, so the two programs "
                                          "compute different things.",
                                          name.text)
                        : sb_arena_format(arena, "it lies within the spread that rounding and order allow for %s.",
                                          name.text);
        explanation = count ? sb_arena_format(arena, "%" PRIu64 " of %zu elements are out of their reach: %s.", count,
                                              with->expectation->array.layout.count, join(arena, elements, "; "))
                            : "No set of causes gives it bit for bit, so the CPU program probably fuses, groups or "
                              "orders its operations in a way of its own.";
    }
    sb_report_set(with->expectation->report, "expect",
                  json_pack("{ssso?so?so?sosIso*}", "verdict", verdict, "message", json_string(message), "explanation",
                            json_string(explanation), "array", json_string(name.text), "causes", causes, "unexplained",
                            (json_int_t)count, "elements", elements));
}

void sb_expectation_offer(sb_expectation *expectation, const sb_versions *versions, const sb_host_result *result,
                          bool is_trusted)
{
    if (!expectation->path || result->span.size / sb_bytes_of(result->span.type) != expected_count(expectation))
        return;
    // Of the arrays of this size, the user's is the one that is nearest, and of equals the last.
    comparison with = {expectation, versions, result, .is_trusted = is_trusted};
    double distance = 0;
    for (size_t i = 0; i < expectation->array.layout.count; i++) {
        double gpu = value_at(&with, result->gpu, i), expected = expected_at(&with, i),
               apart = distance_between(gpu, expected);
        distance += apart == 0 ? 0 : fmin(1, apart / (fabs(gpu) + fabs(expected)));
    }
    if (expectation->has_match && distance > expectation->distance)
        return;
    expectation->has_match = true;
    expectation->distance = distance;
    sb_with_arena(&with.arena, compare, &with);
}

void sb_expectation_finish(sb_expectation *expectation)
{
    if (expectation->path && !expectation->has_match)
        sb_report_error(expectation->report,
                        "no result of a kernel has %zu elements, as the array in %s does. Save the CPU's version of an "
                        "array that the program copies back",
                        expected_count(expectation), expectation->path);
}
