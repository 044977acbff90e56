// The vocabulary in which the CPU's operations and the GPU's are both logged.
#pragma once

#include "base/place.h"

#include <stdint.h>

// python/hook mirrors these two enums.
typedef enum sb_operation_kind {
    SB_OPERATION_ADD,
    SB_OPERATION_SUBTRACT,
    SB_OPERATION_MULTIPLY,
    SB_OPERATION_DIVIDE,
    SB_OPERATION_SELECT,    // gives one of its operands: min, max, a conditional
    SB_OPERATION_CONVERT,   // to another type, or to a whole number
    SB_OPERATION_FUNCTION,  // any other of one or two values: sqrt, cos, pow, a remainder, a shift
    SB_OPERATION_AGGREGATE, // of many values, by steps that cannot be seen: a sum, a matrix product, an FFT

    // Only in the GPU's log.
    SB_OPERATION_LOAD,
    SB_OPERATION_STORE,
    SB_OPERATION_INPUT, // a literal, a parameter, or a value that comes from a thread's index
    SB_OPERATION_COMPARE,
    SB_OPERATION_LAUNCH, // its value is the launch's number, and the launch's operations follow it
} sb_operation_kind;

typedef enum sb_precision {
    SB_PRECISION_DOUBLE,
    SB_PRECISION_SINGLE,
    SB_PRECISION_HALF,
    SB_PRECISION_INTEGER
} sb_precision;

// An operation in the source or the machine code, which may run many times.
typedef struct sb_site_description {
    sb_place place;
    sb_operation_kind kind;
    sb_precision precision; // of the result
    const char *name;       // of a function or an aggregate, such as "cos"; or NULL
} sb_site_description;
