// The exact shadow's rules for libsamebits's double-doubles and accumulators. Functions here may raise.
//
// A double-double's high part has the exact value of the whole. An accumulator has two cells, at its first word: the
// total of its terms' exact values, and the total of the terms as they were added.
#pragma once

#include "analysis/values/exact.h"
#include "analysis/values/exact_cell.h"

// Returns false if the step is no intrinsic.
bool sb_follow_intrinsic(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result);

// The lanes in which the library is updating an accumulator's first word. Such a store leaves the cells as they are.
sb_lanes sb_lanes_at_totals(sb_exact *exact, const sb_warp *warp, const sb_access *access);

// Returns the rounded value of the accumulator at this offset, and sets `made` to its shadow.
double sb_round_total(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                      cell *made);

// Corrects that accumulator to the sum of its terms' exact values.
void sb_settle_total(sb_exact *exact, const sb_allocation *allocation, uint8_t *bytes, size_t offset);
