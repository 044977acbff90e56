// Arithmetic on sb_numbers, in double-double or with MPFR.
#pragma once

#include "analysis/values/number.h"

typedef struct sb_operation {
    sb_op op; // ADD, SUB, MUL, FMA, DIV, SQRT or MATH
    sb_math_function function;
    unsigned arity;
} sb_operation;

// The bytes that an sb_wide_number of this many bits takes.
size_t sb_wide_size(int bits);

// Computes in double-double or, given `room` for an sb_wide_number that no operand uses, in that many `bits`.
sb_number sb_number_compute(sb_operation operation, const sb_number *in, sb_wide_number *room, int bits);

// Copies a number's wide part to `to`, which may be where it already is.
void sb_number_keep_wide(const sb_number *number, sb_wide_number *to, int bits);

// The sign of a - b, or NaN if they are unordered.
double sb_number_compare(const sb_number *a, const sb_number *b, int bits);

// The exact sum or product of some doubles, rounded to the nearest one.
double sb_exact_sum(const double *terms, size_t count);
double sb_exact_product(const double *factors, size_t count);
