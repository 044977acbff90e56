// Turns views of arrays into what the kernels are told, and sizes their launches.
#pragma once

#include "call.h"

static inline sb_int64 sb_least(sb_int64 a, sb_int64 b)
{
    return a < b ? a : b;
}

static inline sb_int64 sb_most(sb_int64 a, sb_int64 b)
{
    return a > b ? a : b;
}

static inline sb_int64 sb_parts(sb_int64 whole, sb_int64 part)
{
    return (whole + part - 1) / part;
}

// The axes of x from `first` on, in C order. `y` may be NULL. The stride of `out` is 0 where it lacks the axis or has a
// length of 1.
sb_axes sb_axes_of(const sb_array *x, const sb_array *y, const sb_array *out, int first);

sb_axis sb_axes_remove(sb_axes *axes, int index);

sb_integers sb_integers_of(const sb_array *array);

// A launch of a kernel that loops over its work, with a thread for each of `threads` until the card is amply filled.
sb_kernel_launch sb_launch_of(const sb_call *call, sb_embedded_module module, const char *kernel, const char *variant,
                              sb_int64 threads);

// Waits, and gives the integer at which a check found a fault.
bool sb_fetch_integer(sb_call *call, const sb_integers *integers, sb_int64 position, sb_int64 *value);
