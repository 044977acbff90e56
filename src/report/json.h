// The few things that reports need beyond jansson.
#pragma once

#include "base/output.h"
#include "base/place.h"

#include <jansson.h>

// A string of any bytes: those that are not UTF-8 become U+FFFD. NULL for NULL.
json_t *sb_json_text(const char *text);

// A number, or "nan", "inf" or "-inf"; and back.
json_t *sb_json_real(double value);
double sb_json_real_value(const json_t *value);

// An object's "file" and "line".
sb_place sb_json_place(const json_t *object);

// An object's integer, or 0; and its string, or `absent`.
json_int_t sb_json_integer(const json_t *object, const char *key);
const char *sb_json_string_or(const json_t *object, const char *key, const char *absent);

// Appends `value` unless an equal one is there, taking over the reference. Returns 1 if it did, 0 if not, -1 on
// failure.
int sb_json_append_once(json_t *array, json_t *value);

// The JSON report of any command.
extern const sb_output_kind sb_json_output;

// Writes a report's file, whole or not at all. Raises.
void sb_save_json(const char *path, json_t *report);
