#include "report/phrase.h"

#include "base/text.h"
#include "base/words.h"
#include "report/cause.h"
#include "report/json.h"
#include "report/verdict.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *sb_real_words(sb_arena *arena, double value, int most)
{
    enum { DOUBLE_DIGITS = 17, SMALLEST_PLAIN = -4, LARGEST_PLAIN = 15 };
    if (!isfinite(value))
        return isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
    char text[32];
    int digits = 0;
    do
        snprintf(text, sizeof text, "%.*e", digits++, value);
    while (digits != most && digits < DOUBLE_DIGITS && strtod(text, NULL) != value);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10), decimals = digits - 1 - exponent;
    // Plain notation would show more digits before the point than are significant.
    if (exponent < SMALLEST_PLAIN || exponent > LARGEST_PLAIN || (decimals < 0 && strtod(text, NULL) != value))
        return sb_arena_format(arena, "%s", text);
    return sb_arena_format(arena, "%.*f", decimals > 0 ? decimals : 0, value);
}

double sb_tolerance_for(double difference)
{
    return pow(10, ceil(log10(2 * difference)));
}

static sb_example_row example_row(sb_arena *arena, const json_t *finding, const char *key)
{
    const json_t *value = json_object_get(json_object_get(finding, "example"), key);
    const json_t *shown = json_object_get(json_object_get(finding, "labels"), key);
    int digits = (int)sb_json_integer(shown, "digits");
    return (sb_example_row){sb_json_string_or(shown, "label", key),
                            !value                   ? ""
                            : json_is_integer(value) ? sb_arena_format(arena, "%lld", json_integer_value(value))
                                                     : sb_real_words(arena, sb_json_real_value(value), digits),
                            sb_json_string_or(shown, "note", "")};
}

sb_rows sb_example_rows(sb_arena *arena, const json_t *finding)
{
    sb_rows rows = {0};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(finding, "example"), key, value)
        SB_PUSH(arena, rows, example_row(arena, finding, key));
    return rows;
}

static sb_paired_line side_of(sb_source *source, const json_t *finding, const char *label, const char *key,
                              sb_place place)
{
    enum { LONGEST = 300 };
    const char *line = sb_source_line(source, place) ?: "";
    line += strspn(line, " \t");
    size_t length = strnlen(line, LONGEST);
    while (length && (line[length] & 0xC0) == 0x80)
        length--;
    return (sb_paired_line){label, place,
                            sb_arena_format(source->arena, "%.*s%s", (int)length, line, line[length] ? " ..." : ""),
                            example_row(source->arena, finding, key).value};
}

sb_paired_lines sb_paired_lines_of(sb_source *source, const json_t *finding)
{
    sb_place cpu = {sb_json_string_or(finding, "cpu_file", NULL), (int)sb_json_integer(finding, "cpu_line")};
    if (!cpu.file)
        return (sb_paired_lines){0};
    return (sb_paired_lines){
        {side_of(source, finding, "GPU", "gpu", sb_json_place(finding)), side_of(source, finding, "CPU", "cpu", cpu)},
        2};
}

const char *sb_beside_the_gap_words(sb_arena *arena, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    sb_words places = {0};
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        if (sb_is_beside_the_gap(finding))
            SB_PUSH(arena, places,
                    sb_arena_format(arena, "%s at %s", sb_json_string_or(finding, "cause", ""),
                                    sb_place_words(arena, sb_json_place(finding))));
    }
    return places.count ? sb_arena_format(arena, "Also found, but not what explains the gap: %s.",
                                          sb_words_list(arena, places, " and "))
                        : "";
}

// "1 fault, 1 harmless race and 2 differences"
static const char *count_findings(sb_arena *arena, const json_t *findings)
{
    size_t counts[SB_CLASS_COUNT][2] = {0}; // the second is of benign findings
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        sb_cause cause = sb_cause_of(finding);
        counts[sb_causes[cause].class][sb_cause_is_fault(cause) && !sb_is_fault(finding)]++;
    }
    sb_words parts = {0};
    for (sb_class class = 0; class < SB_CLASS_COUNT; class ++) {
        for (int is_benign = 0; is_benign < 2; is_benign++) {
            size_t count = counts[class][is_benign];
            if (count)
                SB_PUSH(arena, parts,
                        sb_arena_format(arena, "%zu %s%s", count, is_benign ? "harmless race" : sb_class_names[class],
                                        sb_plural(count)));
        }
    }
    return parts.count ? sb_words_list(arena, parts, " and ") : "no fault";
}

const char *sb_summary(sb_arena *arena, const json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");
    const char *found = count_findings(arena, findings);
    json_int_t launches = sb_json_integer(report, "launches");
    size_t suppressed = json_array_size(json_object_get(report, "suppressed"));
    if (suppressed)
        found = sb_arena_format(arena, "%s (%zu suppressed)", json_array_size(findings) ? found : "nothing else",
                                suppressed);
    const json_t *capture = json_object_get(report, "capture");
    const char *caveat = "", *saved = "";
    if (capture)
        saved = sb_arena_format(arena, " Launch %lld, of %s, is saved.", sb_json_integer(capture, "launch"),
                                sb_json_string_or(capture, "kernel", ""));
    if (json_array_size(json_object_get(report, "errors")))
        caveat = ", but could not finish";
    else if (json_array_size(json_object_get(report, "unchecked")))
        caveat = ", as far as was checked";
    const char *failure = sb_json_string_or(report, "failure", NULL);
    const char *work = sb_arena_format(arena, "%lld launch%s on a %s %s", launches, launches == 1 ? "" : "es",
                                       strcmp(sb_json_string_or(report, "on", ""), "gpu") == 0 ? "real" : "modelled",
                                       sb_json_string_or(report, "gpu", "card"));
    if (!failure)
        return sb_arena_format(arena, "Found %s in %s%s.%s", found, work, caveat, saved);
    if (json_array_size(findings) || suppressed)
        return sb_arena_format(arena, "The program failed: %s. Found %s in %s up to then%s.%s", failure, found, work,
                               caveat, saved);
    return sb_arena_format(arena, "The program failed: %s. Nothing in its %s explains that%s.%s", failure, work, caveat,
                           saved);
}
