// The binary formats that are known by their first bytes, other than NumPy's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct sb_signature {
    const char *what;   // "an HDF5 file"
    const char *reader; // its module in python/samebits/formats, or NULL
    const char *advice; // if it has no reader
    bool pads_shapes;   // it gives vectors and scalars two axes
} sb_signature;

// NULL if the format is none of these.
const sb_signature *sb_detect_signature(const char *path, const char *bytes, uint64_t size);
