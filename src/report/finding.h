// What samebits has to say about a program, as data: findings, and the report that collects them.
#pragma once

#include "base/error.h"
#include "base/place.h"
#include "report/cause.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

// Which kind of cure fits. The report words it in the language of the finding's file.
typedef enum sb_remedy {
    SB_REMEDY_NONE,
    SB_REMEDY_ATOMIC,        // a read-modify-write that should be one atomic operation
    SB_REMEDY_BLOCK_BARRIER, // a barrier is missing between the two lines
    SB_REMEDY_WARP_BARRIER,
    SB_REMEDY_SEPARATE_OUTPUT, // threads of different blocks read what others write
    SB_REMEDY_ONE_WRITER,      // several threads write different values to one element
    SB_REMEDY_FENCE,           // a flag or lock without release and acquire, or of too narrow a scope
    SB_REMEDY_WIDER_SCOPE,
    SB_REMEDY_ALL_ATOMIC, // plain accesses among atomic ones
    SB_REMEDY_ORDER_STREAMS,
    SB_REMEDY_ZERO_GLOBAL, // `related` is the allocation
    SB_REMEDY_ZERO_SHARED,
    SB_REMEDY_ZERO_LOCAL,
    SB_REMEDY_WRITE_OUTPUT,
    SB_REMEDY_FILL_OUTPUT, // part of it is written
    SB_REMEDY_GUARD_INDEX,
    SB_REMEDY_FREE_LATER,
    SB_REMEDY_DEVICE_POINTER, // a wild, null, misaligned or host pointer
    SB_REMEDY_LAUNCH_LIMIT,
    SB_REMEDY_LAUNCH_SHAPE,
    SB_REMEDY_MORE_BLOCKS,
    SB_REMEDY_UNIFORM_BARRIER,
    SB_REMEDY_WARP_MASK,
    SB_REMEDY_NO_FUSING,
    SB_REMEDY_FIXED_ORDER,
    SB_REMEDY_MATH_TOLERANCE,
    SB_REMEDY_NO_FAST_MATH,
    SB_REMEDY_CLAMP,
    SB_REMEDY_MORE_PRECISION, // the inputs determine the answer
    SB_REMEDY_BETTER_INPUTS,  // they do not
    SB_REMEDY_SOFTEN_EDGE,
    SB_REMEDY_NEWER_CARD,
    SB_REMEDY_SAME_GROUPING, // a tree, which no order of threads turns into the serial loop
    SB_REMEDY_REFORMULATE,   // as MORE_PRECISION and BETTER_INPUTS, for what is in double-double already
    SB_REMEDY_WIDER_INPUTS,
    SB_REMEDY_ATOMIC_TOTAL, // threads share an accumulator, but add as if it were their own
    SB_REMEDY_SAME_FACTORS, // as SAME_GROUPING, for a product
    SB_REMEDY_FREE_IN_ORDER,
    SB_REMEDY_FREE_ONCE,
    SB_REMEDY_VALID_TRANSFER,
    SB_REMEDY_SKIP_EMPTY_LAUNCH,
    SB_REMEDY_FEWER_REGISTERS,
    SB_REMEDY_COUNT
} sb_remedy;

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
    sb_place place;                // the weightiest line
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

// Keeps one finding for each cause and kernel: a later one replaces it unless it weighs less, or is benign where the
// earlier was not. Their lines are merged either way.
void sb_report_add(sb_report *report, const sb_finding *finding);
bool sb_report_has(const sb_report *report, sb_cause cause, const char *kernel);

// Where a kernel is defined, which tells it from one of the same name in another process, and was last launched.
void sb_report_kernel(sb_report *report, const char *kernel, sb_place defined_at, sb_place launched_at);

// The number of faults, not counting benign ones.
unsigned sb_report_fault_count(const sb_report *report);

// Something skipped or not told apart. The same sentence is kept once.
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
