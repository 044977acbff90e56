// The counter that ends a loop, from which ptxas tells how many passes are left.
#pragma once

#include "ptxas/flow.h"

// In the first pass from now, the test reads `counter` + `offset`, as `counter` is when the pass begins; in each later
// pass, `step` more.
typedef struct sb_count {
    const sb_instruction *test; // a setp; NULL if the loop is not counted
    uint32_t tested;            // which of its sources; the other is `bound`
    sb_operand counter, bound;
    uint64_t offset, step;
    bool leaves_if;  // the outcome on which the loop ends
    uint32_t sequel; // the block that it otherwise goes on to
    bool is_fixed;   // the number of passes is known when compiling
    uint32_t passes; // that number, or 0 if it is more than ptxas would unroll in full
} sb_count;

// `loops` is from sb_innermost_loops.
sb_count sb_count_of(const sb_flow *flow, const uint32_t *loops, uint32_t loop);
