// The source names of kernels and their arguments, as the Python hook and the runtime report them.
#pragma once

#include "intercept/driver/state.h"

enum { SB_MOST_DESCRIBED_ARRAYS = 64 };

// Lasts as long as the process.
typedef struct sb_description {
    const char *entry, *name;
    sb_kernel_argument *arguments;
    size_t count;
} sb_description;

// NULL if nobody has described this kernel.
const sb_description *sb_description_of(const char *entry);

// Reads the arrays that one launch's parameters hold, and returns their count. `offsets` has the start of each of the
// `parameter_count` parameters, then their end.
size_t sb_description_arrays(const sb_description *description, const char *parameters, const uint32_t *offsets,
                             uint32_t parameter_count, sb_array_view *arrays, size_t room);
