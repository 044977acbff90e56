// Decides which line of the kernels to name, and what to say of it.
//
// The first foreign value may be computed rightly from a wrong one that the CPU code happens to have too: the wrong
// element, the wrong one of two choices, or a sum that was left unfinished. The CPU's own operands tell which.
#pragma once

#include "comparison/locate/counterpart.h"
#include "comparison/locate/integers.h"

typedef enum sb_slip {
    SB_SLIP_OPERATION,  // it gives another value than the CPU's
    SB_SLIP_OPERAND,    // it takes another value than the CPU's
    SB_SLIP_AGGREGATE,  // the CPU code does it within one call, whose results the kernels never reach
    SB_SLIP_INTEGERS,   // the integers that it leads to are not the CPU's
    SB_SLIP_PLACE,      // an access has the wrong element
    SB_SLIP_OMISSION,   // the CPU code does an operation that the kernels leave out
    SB_SLIP_UNWRITTEN,  // a store leaves out elements
    SB_SLIP_UNFOLLOWED, // this is where the wrong result comes from, and no more is known
} sb_slip;

typedef struct sb_blame {
    sb_slip slip;
    uint32_t node;   // its line is the one to name; 0 if there is none
    uint32_t first;  // the first foreign value, or the wrong store
    uint32_t source; // the node that has the wrong operand's value, or that does the omitted operation elsewhere; or 0
    const sb_cpu_operation *record; // the CPU's side, or NULL
    double gpu, cpu;                // NaN where there is none
} sb_blame;

sb_blame sb_blame_parting(const sb_matches *matches, const sb_counterpart *counterpart);

sb_blame sb_blame_integers(const sb_matches *matches, sb_integer_parting parting);

// For a wrong result with no foreign value in its history.
sb_blame sb_blame_result(const sb_matches *matches, const sb_results *results);

// The node that first had the value which this one repeats.
uint32_t sb_origin_of(const sb_matches *matches, uint32_t node);
