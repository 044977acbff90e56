// Recognises calls into the device's math library by name, and replaces them by single operations.
#pragma once

#include "ptx/builder.h"

typedef enum sb_library_kind {
    SB_LIBRARY_NONE,     // the user's own function
    SB_LIBRARY_OPAQUE,   // the library's, with no counterpart on the host
    SB_LIBRARY_ACCURATE, // sin, powf, ...
    SB_LIBRARY_FAST,     // __sinf, __fdividef, ...
    SB_LIBRARY_FMA,
} sb_library_kind;

// Knows libdevice's names (__nv_sinf, __nv_fast_sinf) and C's (sinf, __sinf), which nvcc -G and gfortran call.
sb_library_kind sb_library_kind_of(const sb_function *function);
sb_library_kind sb_library_kind_named(const char *name);

// The C name of an opaque function that rounds in a way of its own, such as erfinv or cexp; else NULL.
const char *sb_uncompared_name(const sb_function *function);

// Emits the call at rewrite->origin, whose callee is accurate, fast or fma, as SB_OP_MATH. It removes the stores of its
// arguments that were just emitted, and returns how many of the `following` instructions it has replaced too.
uint32_t sb_replace_call(sb_rewrite *rewrite, uint32_t following);
