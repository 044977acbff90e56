// The order in which ptxas puts the operands of f64 arithmetic. It matters only when both are NaNs: the card
// propagates the second.
#pragma once

#include "ptx/dataflow.h"

// Whether the form is an f64 sum, difference, product or multiply-add.
bool sb_order_matters(const sb_form *form);

// Whether ptxas exchanges the first two sources of such an instruction.
bool sb_swaps_sources(const sb_flow *flow, uint32_t index);
