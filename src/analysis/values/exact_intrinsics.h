// What the exact shadow makes of libsamebits's double-doubles and accumulators. Functions here may raise.
//
// A double-double's high part has the exact value of the whole. An accumulator has two cells, at its first word: the
// total of its terms' exact values, and the total of the terms as they were.
#pragma once

#include "analysis/values/exact_cell.h"

// For SB_OP_PAIR and SB_OP_TOTAL.
void sb_follow_pair(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result);
void sb_follow_total(sb_exact *exact, const sb_warp *warp, const sb_step *step, void *result);

// The lanes in which the library's own code is changing an accumulator's first word, which keeps its cells.
sb_lanes sb_lanes_at_totals(sb_exact *exact, const sb_warp *warp, const sb_access *access);

// The size of the accumulator whose cells are at this offset, or 0.
size_t sb_total_at(const sb_exact *exact, const sb_allocation *allocation, size_t offset);

// Makes `made` the cell of what that accumulator rounds to, which it returns.
double sb_round_total(const sb_exact *exact, const sb_allocation *allocation, const uint8_t *bytes, size_t offset,
                      cell *made);

// Adds to it what its terms lacked of their exact values.
void sb_settle_total(sb_exact *exact, const sb_allocation *allocation, uint8_t *bytes, size_t offset);
