// Finds the operation that the CPU code does in place of the one at which the kernels part from it.
#pragma once

#include "comparison/locate/parting.h"

typedef struct sb_counterpart {
    uint32_t node;                  // one of the parting's
    const sb_cpu_operation *record; // NULL if none was found
    bool is_certain;                // it has an operand in common that few other operations have
    bool is_alike;                  // it is the same kind of operation, or has both operands in common
    bool is_common[2];              // by operand of the node
    double others[2];               // what the CPU has in place of each of them; NaN if unknown
} sb_counterpart;

// Raises.
sb_counterpart sb_find_counterpart(sb_arena *arena, const sb_matches *matches, const sb_parting *parting);
