// The header of NumPy's .npy files, in versions 1 to 3.
#pragma once

#include "arrays/layout.h"

// NumPy itself reads no header longer than 10,000 bytes.
enum { SB_LONGEST_NPY_HEADER = 1 << 16 };

bool sb_is_npy(const char *bytes, size_t size);

// `bytes` holds the whole of a file of `size` bytes, or at least its first SB_LONGEST_NPY_HEADER. Sets `start` to where
// the elements begin, and sees that all are there. Raises, with a message that says what is wrong with `name`.
sb_layout sb_read_npy_header(sb_arena *arena, const char *name, const char *bytes, uint64_t size, uint64_t *start);
