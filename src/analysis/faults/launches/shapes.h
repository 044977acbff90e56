// Finds launches that have too few threads for their kernel's work, and that no other launch makes up for.
#pragma once

#include "analysis/faults/launches/reach.h"

enum { SB_REMEMBERED_LAUNCHES = 256 };

typedef struct sb_shapes {
    sb_checker *checker;
    sb_coverage coverage;
    struct sb_suspect *suspects; // short launches that await a verdict
    struct {
        uint64_t hash, count;
    } launches[SB_REMEMBERED_LAUNCHES];
    bool has_unobserved_launch;
} sb_shapes;

extern const sb_check sb_shape_check;
