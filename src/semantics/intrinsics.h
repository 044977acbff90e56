// The operations of libsamebits as intrinsics: single instructions that compute the same bits as the library.
//
// SB_OP_MATH with .rn is a correctly rounded function. SB_OP_PAIR is a double-double operation, from the high and low
// parts of two operands (0 where one is absent) to those of the result. SB_OP_TOTAL only returns its second source: it
// is there to show observers what the library does to the accumulator whose address is its first.
#pragma once

#include "ptx/form.h"
#include "semantics/host_math.h"

#include <stddef.h>

// Whether the library has this function.
bool sb_is_correctly_rounded(sb_math_function function);

// Composite types follow PTX's own. An element of one is a struct in memory whose value is the double that it rounds
// to.
#define SB_TYPE_ACCUMULATOR ((sb_type)(SB_TYPE_COUNT + 1))
#define SB_TYPE_COMPACT ((sb_type)(SB_TYPE_COUNT + 2))
#define SB_FIRST_COMPOSITE SB_TYPE_ACCUMULATOR

static inline bool sb_is_composite(sb_type type)
{
    return type == SB_TYPE_ACCUMULATOR || type == SB_TYPE_COMPACT;
}

size_t sb_composite_size(sb_type type);
double sb_composite_value(const uint8_t *bytes, sb_type type);

// Does nothing if the sum would be out of the type's range.
void sb_composite_add(uint8_t *bytes, sb_type type, double term);

typedef struct sb_intrinsic {
    const char *name;     // the library's, after `sb_`
    const char *operands; // a letter for each: Double, Float, double-double Pair, or the Address of a composite
    char result;          // one of those letters, or 0
    sb_op op;             // its arithmetic; CVT rounds a composite
    sb_type composite;    // the type that an Address points to, or SB_TYPE_NONE
    const char *shown;    // its name in a trace
} sb_intrinsic;

// Indexed by the `function` of an SB_OP_PAIR or SB_OP_TOTAL. The last has no name.
extern const sb_intrinsic sb_intrinsics[];

// NULL for any other instruction.
static inline const sb_intrinsic *sb_intrinsic_of(const sb_form *form)
{
    return form->op == SB_OP_PAIR || form->op == SB_OP_TOTAL ? &sb_intrinsics[form->function] : NULL;
}
