// The straight-line regions within which ptxas fuses, and the instructions that it may move out of them.
#pragma once

#include "ptx/dataflow.h"

// Whether ptxas expands the instruction into a branch or a call before it fuses.
bool sb_ends_region(const sb_flow *flow, uint32_t index);

// A number for each instruction's region.
const uint32_t *sb_regions_of(sb_arena *scratch, const sb_flow *flow);

// For each instruction, whether ptxas may sink it to its uses, as it does to free registers.
const bool *sb_sinkable(sb_arena *scratch, const sb_flow *flow, const uint32_t *regions);
