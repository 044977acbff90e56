// Checks a launch for accesses outside their allocation, their shared or local variable, their Numba view or row, or
// their Fortran array.
#pragma once

#include "analysis/faults/bounds/frame.h"
#include "analysis/faults/bounds/packing.h"
#include "analysis/faults/bounds/rows.h"

typedef struct sb_bounds {
    sb_observer observer;
    sb_checker *checker;
    struct sb_violation **violations; // by step
    const sb_placement **placements;  // by step, once looked up
    sb_side_table views;              // by allocation
    sb_address_range *ranges;         // by step, once an allocation with parts is met
    sb_frame_arrays frame;
    sb_slot frame_pointer;
    sb_rows rows;
    bool any;
} sb_bounds;

extern const sb_check sb_bounds_check;
