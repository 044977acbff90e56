// The tables of the special function unit, as tools/fit_approximate fits them to a card.
#pragma once

#include <stdint.h>

typedef struct sb_unit_row {
    int32_t constant, linear, quadratic;
} sb_unit_row;

// At a 17-bit x, a row stands for ((constant << shift) + bias + linear * x + quadratic * x^2 / 2^19) / 2^point.
typedef struct sb_unit_table {
    const sb_unit_row *rows;
    int shift, bias, point;
} sb_unit_table;

// The rows divide these ranges evenly: rcp and lg2, [1, 2); rsqrt and sqrt, [1, 2) and then [2, 4); ex2, [0, 1);
// sin, a quarter turn. tanh has 1 to 16 rows for each binade of [2^-8, 8).
extern const sb_unit_table sb_rcp_table, sb_rsqrt_table, sb_sqrt_table, sb_ex2_table, sb_lg2_table, sb_sin_table,
    sb_tanh_table;
