// Finds floating-point sums that run across threads, by atomics or in a tree, and adds their terms again in other
// orders. It records each addition as a node; a sum may go on over several launches. In a launch that
// multiplies across threads instead, products take the place of sums. Functions here may raise.
#pragma once

#include "analysis/values/cells.h"

typedef struct sb_sums sb_sums;

sb_sums *sb_sums_new(void);
void sb_sums_delete(sb_sums *sums);
sb_cells *sb_sums_cells(const sb_sums *sums);

// Whether threads of this program have any way to add to each other's values. With `across_launches`, leaving them
// in memory for a later launch counts as one.
bool sb_may_sum_across_threads(const sb_program *program, bool across_launches);

// The observer for a launch with no fused additions.
sb_observer *sb_sums_observer(sb_sums *sums, const sb_launch *launch);

typedef struct sb_recorded_sum {
    const sb_step *step; // the addition that joins the threads' work
    sb_type type;
    bool is_atomic, has_tree;        // atomics may add up what trees have made
    const sb_allocation *allocation; // where it, or something computed from it, is stored
    size_t offset;
    bool is_stored_as_is;
    const double *terms; // as a serial loop would take them
    size_t term_count;
    double value, serial;
    double least, most; // over the orders tried, these two among them
    bool is_product;
} sb_recorded_sum;

// Calls `visit` for the sums that the launch stored, up to a limit on their terms. Returns false if it outgrew the
// record, so that those sums are only the beginnings of the real ones, and others were missed.
bool sb_sums_visit(sb_sums *sums, void (*visit)(void *context, const sb_recorded_sum *sum), void *context);

// The sum that adding up an array of `count` partial sums would give. Returns false unless the launch has left one in
// each element, and their terms come from one array, each from an element of its own.
typedef struct sb_total_of_parts {
    sb_recorded_sum sum; // its `value` is the parts' total, in their order
    const sb_allocation *source;
    bool is_interleaved; // neighbouring parts took neighbouring terms
} sb_total_of_parts;

bool sb_sums_total(sb_sums *sums, const sb_allocation *allocation, sb_type type, size_t count,
                   sb_total_of_parts *total);

// Puts the serial loop's value in place of a sum that is stored as it is, unless something else has replaced it since.
// `bytes` are its allocation's.
void sb_sums_store_serial(sb_sums *sums, const sb_recorded_sum *sum, uint8_t *bytes);
