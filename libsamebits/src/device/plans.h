// What the host tells each kernel. Strides and offsets are in bytes.
#pragma once

#include "../axes.h"

enum { SB_WARP = 32, SB_BLOCK = 256 };

// Evenly spaced terms. `y` is NULL unless they are products.
typedef struct sb_line {
    const char *x, *y;
    sb_int64 length, x_stride, y_stride;
    sb_element type;
} sb_line;

// Indices or offsets.
typedef struct sb_integers {
    const char *data;
    sb_int64 length, stride;
    bool is_wide;
} sb_integers;

typedef struct sb_output {
    char *data;
    sb_element type;
} sb_output;

// short_totals.cu: a team of lanes makes each total, from a line at each position of `summed`.
enum { SB_TINY_GROUP = 4 };
typedef struct sb_short_plan {
    sb_line line;
    sb_axes kept, summed;
    sb_output out;
    int lanes;
    // Only for segments: those no longer than `longest` are made, out of the `count` in `list`, or of all.
    sb_integers offsets;
    const sb_int64 *list;
    sb_int64 count, longest;
} sb_short_plan;

// A block's share of a long segment.
typedef struct sb_piece {
    sb_int64 total, begin, end;
} sb_piece;

// long_totals.cu: each block adds a chunk of `tile` lines to their accumulators. The lines lie along `across` and
// `others`, whose SB_OUT strides lead through `totals`, and are 0 along an axis that is summed.
enum { SB_LONG_BLOCKS = 4, SB_COLUMN_WORDS = 68, SB_WIDE_COLUMN_WORDS = 133 };
typedef struct sb_long_plan {
    sb_line line;
    sb_axis across;
    sb_axes others;
    sb_accumulator *totals;
    int tile;
    sb_int64 tiles, chunk, items;
    const sb_piece *pieces; // which, if given, are the items
} sb_long_plan;

enum { SB_MOST_TOGETHER = 16 };
typedef struct sb_several_plan {
    sb_line lines[SB_MOST_TOGETHER];
    sb_accumulator *totals;
    int count;
    sb_int64 chunk;
} sb_several_plan;

// Where a check found its first fault, as the complement of the position, so that 0 means nowhere.
typedef sb_uint64 sb_fault;

// short_totals.cu also checks the offsets, and lists the segments that are too long for a small team.
typedef struct sb_segments_survey {
    sb_fault fault;
    sb_uint64 medium_count, long_count, piece_count;
} sb_segments_survey;

typedef struct sb_segments_plan {
    sb_integers offsets;
    sb_int64 length, longest_short, longest_medium, chunk;
    sb_segments_survey *survey, room;
    sb_int64 *medium_list, *long_list;
    sb_piece *pieces;
} sb_segments_plan;

// rounding.cu: rounds each total into `out`, or merges it there. With a list, total i goes to position list[i].
typedef struct sb_rounding_plan {
    const char *totals;
    sb_element type;
    sb_axes axes;
    const sb_int64 *list;
    sb_output out;
    sb_fault *fault;
} sb_rounding_plan;

// scatter.cu. The set bits of all finite values lie below 2^(top - SB_BIT_BIAS), and none below 2^(SB_BIT_BIAS -
// depth).
enum { SB_BIT_BIAS = 1100 };
typedef struct sb_scatter_survey {
    sb_fault fault;
    int top, depth;
} sb_scatter_survey;

// A bin is `words` 64-bit words: a tally of its values and their flags, then digits that lie `digit_bits` apart.
enum { SB_SCATTER_BLOCK = 1024, SB_SCATTER_TURNS = 4 };
typedef struct sb_scatter_plan {
    sb_integers index;
    const char *values;
    sb_int64 value_stride, out_stride, rows;
    sb_axes row; // of values (SB_X) and out
    sb_output out;
    sb_scatter_survey *survey;
    // If given, a row of `out` uses the bins of the last value that names it, whose position is here.
    sb_uint64 *owners;
    // The bins of this pass.
    sb_uint64 *bins;
    sb_int64 first, count;
    int words, digit_bits, lowest, copies;
} sb_scatter_plan;

typedef struct sb_apply_plan {
    const char *x, *y;
    char *out;
    sb_axes axes;
} sb_apply_plan;
