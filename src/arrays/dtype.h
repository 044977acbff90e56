// The types of arrays' elements: their names, their byte order, and their conversion to doubles.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sb_dtype {
    // As in NumPy: b, i, u, f or c; S or U for strings; V, which is how NumPy saves it, for bfloat16. Besides those, d
    // for double-double, and 0 for none.
    char kind;
    uint32_t size; // in bytes, with both parts of a complex number
    bool is_big_endian;
} sb_dtype;

static inline bool sb_is_string(sb_dtype type)
{
    return type.kind == 'S' || type.kind == 'U';
}

// From NumPy's codes and names, or C's and Fortran's: "<f8", "float32", "double", "real*8". Of kind 0 if unknown.
sb_dtype sb_dtype_named(const char *name);
const char *sb_dtype_name(sb_dtype type);

// Reverses the bytes of each real number or character, if the type is big-endian.
void sb_to_native_order(sb_dtype type, void *elements, size_t count);

// The type of a complex number's parts; any other type is its own.
sb_dtype sb_part_type(sb_dtype type);

// Real numbers or integers as doubles: in `values`, unless they are doubles already. Sets `is_exact` to false if an
// integer or a double-double may not fit, and sb_rest_of then gives what its double lacks.
const double *sb_as_doubles(sb_dtype type, const void *numbers, size_t count, double *values, bool *is_exact);
double sb_rest_of(sb_dtype type, const void *numbers, size_t index);
