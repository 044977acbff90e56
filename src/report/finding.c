#include "report/finding.h"

#include "base/ownership.h"
#include "report/json.h"
#include "report/rank.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A program that fails in a loop must not grow its report without end.
enum { MOST_SENTENCES = 200 };

struct sb_report {
    json_t *keys;                         // the top level, but for "findings"
    json_t *entries, *unchecked, *errors; // borrowed from `keys`
    json_t *kernels;                      // for each kernel name, the keys to add to its entries
    bool changed, out_of_memory;
};

sb_report *sb_report_new(void)
{
    sb_report *report = calloc(1, sizeof *report);
    json_t *keys = json_pack("{sisis[]s[]s[]}", "format", 1, "launches", 0, "unchecked", "errors", "entries");
    json_t *kernels = json_object();
    if (!report || !keys || !kernels) {
        json_decref(kernels);
        free(report);
        json_decref(keys);
        return NULL;
    }
    *report = (sb_report){.keys = keys,
                          .entries = json_object_get(keys, "entries"),
                          .unchecked = json_object_get(keys, "unchecked"),
                          .errors = json_object_get(keys, "errors"),
                          .kernels = kernels,
                          .changed = true};
    return report;
}

void sb_report_free(sb_report *report)
{
    if (!report)
        return;
    json_decref(report->keys);
    json_decref(report->kernels);
    free(report);
}

// `outcome` is negative for a failure, and positive for a change.
static void note(sb_report *report, int outcome)
{
    report->changed |= outcome != 0;
    report->out_of_memory |= outcome < 0;
}

static void put(sb_report *report, json_t *object, const char *key, json_t *value)
{
    note(report, json_object_set_new(object, key, value));
}

static void put_text(sb_report *report, json_t *object, const char *key, const char *text)
{
    if (text)
        put(report, object, key, sb_json_text(text));
}

static json_t *place_of(sb_place place)
{
    return json_pack("{so?so?}", "file", sb_json_text(place.file), "line",
                     place.file ? json_integer(place.line) : NULL);
}

// Numba puts every instruction in column 1, where no statement of a Python function can start.
static json_t *column_of(sb_place place)
{
    return place.file && place.column > sb_is_python_file(place.file) ? json_integer(place.column) : json_null();
}

// "example" has the numbers, and "labels" how to show them.
static void put_example(sb_report *report, json_t *entry, const sb_value *values)
{
    json_t *example = json_object(), *labels = json_object();
    for (const sb_value *value = values; value < values + SB_MOST_VALUES && value->key; value++) {
        put(report, example, value->key, value->is_integer ? json_integer(value->integer) : sb_json_real(value->real));
        put(report, labels, value->key,
            json_pack("{so*so*si}", "label", sb_json_text(value->label), "note", sb_json_text(value->note), "digits",
                      value->digits));
    }
    put(report, entry, "example", example);
    put(report, entry, "labels", labels);
}

static json_t *entry_of(sb_report *report, const sb_finding *finding)
{
    json_t *entry = json_pack("{ssssso?}", "cause", sb_cause_name(finding->cause), "class",
                              sb_class_names[sb_causes[finding->cause].class], "kernel", sb_json_text(finding->kernel));
    note(report, json_object_update_new(entry, place_of(finding->place)));
    put(report, entry, "column", column_of(finding->place));
    put(report, entry, "places", json_array());
    for (int i = 0; i < SB_MOST_LINES && finding->lines[i].file; i++) {
        json_t *place = place_of(finding->lines[i]);
        note(report, place && sb_merge_places(entry, place) >= 0 ? 0 : -1);
        json_decref(place);
    }
    put_text(report, entry, "message", finding->message ? finding->message : "");
    put_text(report, entry, "explanation", finding->explanation);
    put_text(report, entry, "array", finding->array);
    put_text(report, entry, "element", finding->element);
    if (finding->example[0].key)
        put_example(report, entry, finding->example);
    if (finding->related.file)
        put(report, entry, "related", place_of(finding->related));
    put(report, entry, "benign", json_boolean(finding->benign));
    put(report, entry, "weight", sb_json_real(isnan(finding->weight) ? INFINITY : finding->weight));
    put(report, entry, "remedy", json_integer(finding->remedy));
    json_t *about_kernel = finding->kernel ? json_object_get(report->kernels, finding->kernel) : NULL;
    if (about_kernel)
        note(report, json_object_update_new(entry, json_deep_copy(about_kernel)));
    if (finding->details)
        note(report, json_object_update_missing_new(entry, json_deep_copy(finding->details)));
    return entry;
}

void sb_report_add(sb_report *report, const sb_finding *finding)
{
    json_t *entry = entry_of(report, finding);
    for (size_t i = 0; entry && i < json_array_size(report->entries); i++) {
        json_t *earlier = json_array_get(report->entries, i);
        if (!sb_same_cause_and_kernel(entry, earlier) || !sb_same_place(entry, earlier))
            continue;
        if (!sb_supersedes(entry, earlier) || json_equal(entry, earlier)) {
            note(report, sb_merge_places(earlier, entry));
            json_decref(entry);
            return;
        }
        note(report, sb_merge_places(entry, earlier));
        json_array_remove(report->entries, i);
        break;
    }
    note(report, json_array_append_new(report->entries, entry) ? -1 : 1);
}

bool sb_report_has(const sb_report *report, sb_cause cause, const char *kernel)
{
    for (size_t i = 0; i < json_array_size(report->entries); i++) {
        const json_t *entry = json_array_get(report->entries, i);
        if (sb_cause_of(entry) == cause && strcmp(sb_json_string_or(entry, "kernel", ""), kernel ? kernel : "") == 0)
            return true;
    }
    return false;
}

void sb_report_withdraw(sb_report *report, sb_cause cause, double weight)
{
    for (size_t i = json_array_size(report->entries); i--;) {
        const json_t *entry = json_array_get(report->entries, i);
        if (sb_cause_of(entry) == cause && json_number_value(json_object_get(entry, "weight")) == weight)
            note(report, json_array_remove(report->entries, i) ? -1 : 1);
    }
}

void sb_report_kernel(sb_report *report, const char *kernel, sb_place defined_at, sb_place launched_at)
{
    json_t *known = json_object_get(report->kernels, kernel);
    if (!known) {
        known = json_pack("{so}", "defined_at", place_of(defined_at));
        report->out_of_memory |= json_object_set_new_nocheck(report->kernels, kernel, known) < 0;
    }
    const char *file = defined_at.file ?: "";
    bool is_string = (*file == '<' && !sb_is_python_file(file)) || sb_is_embedded(file);
    if (!report->out_of_memory && launched_at.file && (is_string || sb_ownership_of(file) == SB_OWNED_BY_PACKAGE))
        report->out_of_memory |= json_object_set_new(known, "called_from", place_of(launched_at)) < 0;
}

unsigned sb_report_fault_count(const sb_report *report)
{
    unsigned count = 0;
    for (size_t i = 0; i < json_array_size(report->entries); i++) {
        const json_t *entry = json_array_get(report->entries, i);
        bool counts = sb_is_fault(entry);
        for (size_t j = 0; counts && j < i; j++) {
            const json_t *earlier = json_array_get(report->entries, j);
            counts = !sb_is_fault(earlier) || !sb_same_cause_and_kernel(entry, earlier);
        }
        count += counts;
    }
    return count;
}

static void add_sentence(sb_report *report, json_t *list, const char *format, va_list arguments)
{
    char *text = NULL;
    if (json_array_size(list) >= MOST_SENTENCES) {
        note(report, sb_json_append_once(list, json_string("There were more of these than the report keeps.")));
    } else if (vasprintf(&text, format, arguments) < 0) {
        note(report, -1);
    } else {
        note(report, sb_json_append_once(list, sb_json_text(text)));
        free(text);
    }
}

void sb_report_unchecked(sb_report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(report, report->unchecked, format, arguments);
    va_end(arguments);
}

void sb_report_error(sb_report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(report, report->errors, format, arguments);
    va_end(arguments);
}

void sb_report_set(sb_report *report, const char *key, json_t *value)
{
    // The caller may have changed in place the very value that it set before.
    json_t *earlier = json_object_get(report->keys, key);
    report->changed |= earlier == value || !json_equal(earlier, value);
    put(report, report->keys, key, value);
}

json_t *sb_report_json(sb_report *report)
{
    if (report->out_of_memory)
        sb_report_error(report, "samebits ran out of memory, so this report is incomplete. Try a smaller problem.");
    json_t *document = json_copy(report->keys);
    if (json_object_set_new(document, "findings", sb_rank(report->entries)) == 0)
        return document;
    json_decref(document);
    return NULL;
}

sb_result_code sb_report_save(sb_report *report, const char *path, sb_error *error)
{
    if (!report->changed)
        return SB_SUCCESS;
    json_t *document = sb_report_json(report);
    char *draft = NULL;
    if (!document || asprintf(&draft, "%s.draft", path) < 0) {
        json_decref(document);
        return sb_fail(error, SB_MEMORY_EXHAUSTED, "samebits ran out of memory while saving its report");
    }
    sb_result_code status = SB_SUCCESS;
    if (json_dump_file(document, draft, JSON_COMPACT) || rename(draft, path))
        status = sb_fail(error, SB_INVALID, "cannot save the report as %s: %s", path, strerror(errno));
    report->changed = status != SB_SUCCESS;
    free(draft);
    json_decref(document);
    return status;
}
