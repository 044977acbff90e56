// A result of the GPU and the CPU result that the program holds it against.
#pragma once

#include "comparison/operation.h"

enum { SB_PAIR_MOST_DIMENSIONS = 8 };

// python/hook mirrors these declarations.
typedef enum sb_pairing {
    SB_PAIRING_TESTED,     // for equality or closeness
    SB_PAIRING_SUBTRACTED, // one from the other, or divided by it
    SB_PAIRING_PRINTED,    // side by side, or one after the other
    SB_PAIRING_EXPECTED,   // the CPU result is in a file that --expect names
} sb_pairing;

// What the program's own test made of the gap, be it a test of the pair or of their difference.
typedef enum sb_judgement { SB_JUDGEMENT_NONE, SB_JUDGEMENT_ACCEPTED, SB_JUDGEMENT_REJECTED } sb_judgement;

typedef struct sb_pair {
    sb_place place;                  // where the program brings the two together
    const char *gpu_name, *cpu_name; // the source text of each, or NULL
    sb_pairing pairing;
    sb_judgement judgement;
    sb_precision precision; // the narrower of the two sides'
    uint32_t dimensions;    // 0 for a scalar
    uint64_t shape[SB_PAIR_MOST_DIMENSIONS];
    uint64_t count;
    const double *gpu, *cpu; // in row-major order
} sb_pair;
