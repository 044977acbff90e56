// Finds an index that runs past the end of its row in a Numba array, and so reaches the next row. The address alone
// cannot show that. But Numba multiplies the row's number by a width or stride, which is a parameter, so each integer
// is shadowed by the part of it that is a multiple of a width; the rest of an address is the column.
#pragma once

#include "analysis/common/check.h"

typedef struct sb_row_length {
    const sb_array_view *array;
    unsigned axis;         // along which neighbouring elements lie
    uint32_t shape_offset; // among the parameters
} sb_row_length;

typedef struct sb_rows {
    sb_checker *checker;
    SB_LIST(sb_row_length) lengths;
    sb_side_table warps;
    bool is_steered; // loaded values decide its addresses or branches
} sb_rows;

// Returns whether the launch has such arrays. The rest are only for a launch that has.
bool sb_rows_begin(sb_rows *rows, sb_checker *checker);

// Whether the block's steps and accesses are to be followed.
bool sb_rows_wants(const sb_rows *rows, uint64_t block);

void sb_rows_warp(sb_rows *rows, const sb_warp *warp);
void sb_rows_step(sb_rows *rows, const sb_warp *warp, const sb_step *step);

typedef struct sb_row_overrun {
    const sb_row_length *length;
    int64_t column;
} sb_row_overrun;

// Follows every access. Returns the lanes that leave their rows, and describes the first.
sb_lanes sb_rows_access(sb_rows *rows, const sb_warp *warp, const sb_access *access, sb_row_overrun *first);
