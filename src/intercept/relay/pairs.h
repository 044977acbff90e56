// Machine code that the program has linked for itself, paired with the PTX that it was made from. These are exported
// for the Python hook.
#pragma once

#include <stddef.h>

// `bundle` is as in frontend/binary/code.h. Both are copied.
void samebits_keep_ptx(const void *cubin, size_t size, const char *bundle);

// The bundle that goes with this code, or NULL.
const char *samebits_ptx_of(const void *image);
