// The operations of libsamebits, each as one instruction. Their bits are those of the library itself.
//
// SB_OP_MATH with .rn is its correctly rounded function. SB_OP_PAIR is a double-double operation, from the high and low
// parts of two operands to those of the result. SB_OP_TOTAL computes nothing: it gives back its second source, and
// shows observers what the library does to the accumulator whose address is its first.
#pragma once

#include "ptx/form.h"
#include "semantics/host_math.h"

#include <stddef.h>

// Whether the library has this function.
bool sb_is_correctly_rounded(sb_math_function function);

typedef struct sb_pair_operation {
    const char *name;  // after `sb_`
    sb_op op;          // ADD, SUB, MUL, DIV or SQRT
    const char *takes; // for each argument, P for a pair or D for a double; the parts that it lacks are 0
} sb_pair_operation;

// SB_OP_PAIR's `function` is an index here. The last has no name.
extern const sb_pair_operation sb_pair_operations[];

// SB_OP_TOTAL's `function` is one of these, plus SB_TOTAL_COMPACT for an sb_compact.
enum {
    SB_TOTAL_ADD,     // the second source
    SB_TOTAL_PRODUCT, // of the second and third
    SB_TOTAL_MERGE,   // the accumulator at the second
    SB_TOTAL_ROUND,   // which gave the second
    SB_TOTAL_ACTION = 3,
    SB_TOTAL_COMPACT = 4,
};

size_t sb_total_size(bool is_compact);
double sb_total_value(const uint8_t *bytes, bool is_compact);

// Does nothing if that would put the accumulator out of range.
void sb_total_add(uint8_t *bytes, bool is_compact, double term);
