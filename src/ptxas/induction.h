// A loop's induction variable and trip count.
#pragma once

#include "ptx/dataflow.h"

// The exit test reads `counter` + `offset`, where `counter` is the value at the start of the iteration. Each iteration
// adds `step` to it.
typedef struct sb_induction {
    const sb_instruction *test; // a setp; NULL if the loop is not counted
    uint32_t tested;            // which of its sources; the other is `bound`
    sb_operand counter, bound;
    uint64_t offset, step;
    bool exits_if;         // the outcome on which the loop ends
    uint32_t continuation; // the block that runs next otherwise
    bool is_fixed;         // the trip count is a constant
    uint32_t trips;        // that count, or 0 if it is more than ptxas would unroll in full
} sb_induction;

// `loops` is from sb_innermost_loops.
sb_induction sb_induction_of(const sb_flow *flow, const uint32_t *loops, uint32_t loop);
