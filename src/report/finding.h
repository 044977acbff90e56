// What samebits has to say about a program, as data: findings, and the report that collects them.
#pragma once

#include "base/error.h"
#include "base/place.h"
#include "report/cause.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// One number of an example. `key` is its name in JSON ("gpu", "cpu", "exact", "serial", ...).
typedef struct sb_value {
    const char *key;   // NULL ends the list
    const char *label; // for the text report: "GPU", "without fusing"
    const char *note;  // beside it, or NULL
    bool is_integer;   // `integer` holds it, not `real`
    double real;
    int64_t integer;
    int digits; // the significant digits to show; 0 for as many as identify a double
} sb_value;

enum { SB_MOST_VALUES = 6, SB_MOST_LINES = 16 };

// A finding borrows everything that it points to; the report copies what it keeps.
typedef struct sb_finding {
    sb_cause cause;
    sb_remedy remedy;
    const char *kernel;            // as the user wrote it, not mangled
    sb_place place;                // the main line
    sb_place lines[SB_MOST_LINES]; // the rest, ended by an unknown place
    sb_place related;              // a host line that the cure needs: the allocation, the launch
    const char *message;           // one clause: "the GPU fuses a multiply with an add here"
    const char *explanation;       // whole sentences, or NULL
    const char *array;             // the name of the array concerned, or NULL
    const char *element;           // what the example is of: "roots[0]"
    sb_value example[SB_MOST_VALUES];
    bool benign; // a race whose writes all store the same value: shown, but no fault
    // Faults rank first, then the rest; among either, greater weight first; then by cause, in the enum's order.
    double weight;
    json_t *details; // further keys for the JSON report, or NULL
} sb_finding;

typedef struct sb_report sb_report;

// NULL when out of memory. If memory runs out later, the report says so as an error.
sb_report *sb_report_new(void);
void sb_report_free(sb_report *report);

// Keeps one finding for each cause and kernel: a later one replaces it unless it weighs less, or is benign and the
// earlier one is not. Their lines are merged either way.
void sb_report_add(sb_report *report, const sb_finding *finding);
bool sb_report_has(const sb_report *report, sb_cause cause, const char *kernel);

// Removes the findings of this cause and weight, which later events have disproved.
void sb_report_withdraw(sb_report *report, sb_cause cause, double weight);

// Records where a kernel was last launched, and where it is defined, which tells apart kernels of the same name.
void sb_report_kernel(sb_report *report, const char *kernel, sb_place defined_at, sb_place launched_at);

// The number of faults, not counting benign ones.
unsigned sb_report_fault_count(const sb_report *report);

// Adds a sentence on something that was not checked. Repeats are dropped.
void sb_report_unchecked(sb_report *report, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Why samebits could not do its job: the report leads with it, and the status is 2.
void sb_report_error(sb_report *report, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Sets a top-level key of the JSON report, such as "launches" or "trace", taking over the reference to `value`.
void sb_report_set(sb_report *report, const char *key, json_t *value);

// What sb_report_save writes, as a new reference that shares parts with the report; NULL when out of memory. It has
// the ranked "findings" (without cures), "unchecked", "errors", the keys that were set, and "entries" (see rank.h).
json_t *sb_report_json(sb_report *report);

// Replaces the file in one step, so that a crash leaves the last whole report. Does nothing if nothing has changed.
sb_result_code sb_report_save(sb_report *report, const char *path, sb_error *error);
