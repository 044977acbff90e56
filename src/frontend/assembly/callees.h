// The functions outside the user's code whose effect on values is known.
#pragma once

#include "frontend/assembly/probe.h"

typedef enum sb_callee_kind {
    SB_CALLEE_UNKNOWN,
    SB_CALLEE_MATH,    // of `argument` reals in registers
    SB_CALLEE_ROUND,   // likewise, to a whole number
    SB_CALLEE_EXTREME, // likewise
    SB_CALLEE_SINCOS,
    SB_CALLEE_TOTAL, // returns a real, from an array that `argument` points to
    SB_CALLEE_GEMM,
    SB_CALLEE_GEMV,
    SB_CALLEE_MATMUL,      // gfortran's, which fills the array of the first descriptor
    SB_CALLEE_COPY,        // as memcpy
    SB_CALLEE_COMPARE,     // as memcmp
    SB_CALLEE_PARSE,       // returns a number that the user gave
    SB_CALLEE_READ,        // stores such an integer where `argument` points
    SB_CALLEE_SCAN,        // `argument` is the format
    SB_CALLEE_CLOCK,       // returns a time
    SB_CALLEE_STORE_CLOCK, // stores a time where `argument` points
    SB_CALLEE_STORE_TIME,  // and one of two words
    SB_CALLEE_PRINTF,      // `argument` is the format
    SB_CALLEE_INSERT,      // an ostream's operator<<
    SB_CALLEE_WRITE,       // an item of a Fortran output list
    SB_CALLEE_WRITE_ARRAY,
    SB_CALLEE_SAVE,  // the bytes that `argument` points to, as fwrite or ostream::write
    SB_CALLEE_ABORT, // may end the process without its exit handlers
} sb_callee_kind;

typedef struct sb_callee {
    const char *symbol;
    sb_callee_kind kind;
    sb_lane_type type, result_type;
    unsigned argument; // counted from 0 among the integers and pointers
    const char *name;  // for a report
} sb_callee;

// A symbol's number, which is 0 for an unknown one, and the function of a number.
unsigned sb_callee_number(const char *symbol);
const sb_callee *sb_callee_of(unsigned number);
