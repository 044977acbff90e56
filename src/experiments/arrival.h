// Finds results that depend on the order in which atomics arrive, through the values that they return or leave: a
// ticket, a place in a queue, the winner of an exchange. A launch with such an atomic is replayed backwards, and that
// version of memory is carried through later launches, so only a difference that reaches the host is reported.
// Functions here raise.
#pragma once

#include "analysis/common/check.h"
#include "base/map.h"
#include "experiments/snapshot.h"

// All zeros is a start.
typedef struct sb_arrivals {
    sb_arena arena;
    sb_overlay reordered; // it has a copy of each allocation that differs
    sb_side_table blamed; // by allocation index
    sb_map kernels;
} sb_arrivals;

void sb_arrivals_free(sb_arrivals *arrivals);

// Follows a launch that has run whole, without a fault.
void sb_arrivals_replay(sb_arrivals *arrivals, sb_snapshot *snapshot);

void sb_arrivals_transfer(sb_arrivals *arrivals, const sb_transfer *transfer);

// For an allocation that is freed, or written by work that is not replayed.
void sb_arrivals_forget(sb_arrivals *arrivals, const sb_allocation *allocation);

// The host reads this span.
void sb_arrivals_assess(sb_arrivals *arrivals, sb_report *report, sb_span span);
