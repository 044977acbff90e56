// The order in which ptxas puts the operands of f64 arithmetic. It shows only when both are NaNs, of which the card
// passes on the second.
#pragma once

#include "ptxas/flow.h"

// Whether the form is an f64 sum, difference, product or multiply-add.
bool sb_order_shows(const sb_form *form);

// Whether ptxas exchanges the first two sources of such an instruction.
bool sb_swaps_sources(const sb_flow *flow, uint32_t index);
