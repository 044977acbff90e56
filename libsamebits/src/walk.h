// Steps through up to three strided arrays of one shape together.
#pragma once

#include "axes.h"

// Walks the axes of `x` that have a bit in `chosen`, in the order of x's memory. `y` and `out` may be NULL.
void sb_plan_walk(sb_axes *walk, unsigned chosen, const sb_array *x, const sb_array *y, const sb_array *out);

// Finds the byte offsets of one position, and returns how many positions, from it up to `end`, lie along the inner
// axis.
sb_int64 sb_locate(const sb_axes *walk, sb_int64 position, sb_int64 end, sb_int64 offsets[SB_OPERANDS]);

static inline double sb_real_at(const void *element, sb_element type)
{
    return type == SB_FLOAT ? *(const float *)element : *(const double *)element;
}

// Of an array of rank 1.
static inline sb_int64 sb_integer_at(const sb_array *array, sb_int64 position)
{
    const void *element = (const char *)array->data + position * array->strides[0];
    return array->type == SB_INT32 ? *(const int *)element : *(const sb_int64 *)element;
}

// Rounds into a float or a double.
void sb_store_rounded(void *element, sb_element type, sb_digits number);
