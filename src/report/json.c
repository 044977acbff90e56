#include "report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The length of the UTF-8 sequence at `text`, or 0 if jansson rejects it.
static size_t sequence_length(const char *text)
{
    for (size_t length = 1; length <= strnlen(text, 4); length++) {
        json_t *character = json_stringn(text, length);
        if (character) {
            json_decref(character);
            return length;
        }
    }
    return 0;
}

json_t *sb_json_text(const char *text)
{
    if (!text)
        return NULL;
    json_t *string = json_string(text);
    char *mended = string ? NULL : malloc(3 * strlen(text) + 1);
    if (!mended)
        return string;
    char *end = mended;
    while (*text) {
        size_t length = sequence_length(text);
        end = length ? mempcpy(end, text, length) : mempcpy(end, "\xEF\xBF\xBD", 3);
        text += length ? length : 1;
    }
    string = json_stringn(mended, (size_t)(end - mended));
    free(mended);
    return string;
}

json_t *sb_json_real(double value)
{
    if (isfinite(value))
        return json_real(value);
    if (isnan(value))
        return json_string("nan");
    return json_string(value > 0 ? "inf" : "-inf");
}

double sb_json_real_value(const json_t *value)
{
    return json_is_string(value) ? strtod(json_string_value(value), NULL) : json_number_value(value);
}

sb_place sb_json_place(const json_t *object)
{
    return (sb_place){sb_json_string_or(object, "file", NULL), (int)sb_json_integer(object, "line")};
}

json_int_t sb_json_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

const char *sb_json_string_or(const json_t *object, const char *key, const char *absent)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : absent;
}

int sb_json_append_once(json_t *array, json_t *value)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (json_equal(json_array_get(array, i), value)) {
            json_decref(value);
            return 0;
        }
    }
    return json_array_append_new(array, value) ? -1 : 1;
}

const sb_output_kind sb_json_output = {
    "--json", "a JSON report", {"{\n \"format\": 1,\n \"launches\": ", "{\n \"format\": 1,\n \"status\": "}};

static void write_json(FILE *out, void *report)
{
    json_dumpf(report, out, JSON_INDENT(1));
    fputc('\n', out);
}

void sb_save_json(const char *path, json_t *report)
{
    sb_save_output(&sb_json_output, path, write_json, report);
}
