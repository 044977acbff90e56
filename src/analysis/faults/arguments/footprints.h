// How each step of a launch goes through an array whose type or layout on the host is in doubt.
#pragma once

#include "analysis/common/host_data.h"
#include "analysis/common/launch_info.h"

// An array as the host has it.
typedef struct sb_host_array {
    sb_array_view view; // with the host's element size, shape and strides
    sb_host_type type;
    const sb_allocation *allocation;
    uint64_t count;    // of its elements
    const bool *slice; // of the parameter that holds it, or NULL if that is not known
    const char *name;
    sb_place copied_at;      // if its type is known from an upload
    const uint8_t *uploaded; // what that carried: `count` elements
    bool is_row_major;       // and has no gaps
    bool is_as_declared;
} sb_host_array;

typedef struct sb_footprint {
    const sb_host_array *array; // NULL if the step has reached none
    sb_access_kind kind;
    unsigned size;
    uint64_t accesses;
    int64_t low, high;  // the bytes that it spans, from the array's first element
    uint64_t pattern;   // a hash of which thread takes which place in memory
    bool is_contiguous; // neighbouring threads take neighbouring places
    bool misses;        // it reaches a place that is no element of the array
    bool reads_upload;  // it reads an element as it was uploaded, and not a zero, which is the same in every type
    bool has_nonzero, has_normal, has_fraction; // among the values, when they are taken for floats
} sb_footprint;

typedef struct sb_footprints {
    sb_observer observer;
    const sb_program *program;
    const sb_host_array *arrays;
    unsigned array_count;
    sb_footprint *by_step; // NULL without arrays
} sb_footprints;

// Raises.
sb_footprints *sb_footprints_new(sb_arena *arena, const sb_program *program, const sb_host_array *arrays,
                                 unsigned count);
