// The axes of strided arrays, for the CPU's loops and the GPU's plans alike.
#pragma once

#include <samebits/arrays.h>

// Axes that up to three arrays share, the fastest first.
enum { SB_X, SB_Y, SB_OUT, SB_OPERANDS };
typedef struct sb_axis {
    sb_int64 length, strides[SB_OPERANDS];
} sb_axis;

typedef struct sb_axes {
    int rank;
    sb_int64 count; // of positions
    sb_axis axis[SB_MOST_AXES];
} sb_axes;

// Puts the axes in the order of x's memory, so that positions no longer count in C order.
void sb_axes_sort(sb_axes *axes);

// Joins the axes that follow on from each other, and drops those of length 1. At least one is left.
void sb_axes_join(sb_axes *axes);

void sb_axes_append(sb_axes *axes, sb_axis axis);
