// Whether a race within a framework's or a toolkit's own kernel is the fault of the call that launched it. Such a
// kernel may race on purpose, as a union-find does, and the user cannot change it.
#pragma once

#include "analysis/common/check.h"

typedef enum sb_blame {
    SB_BLAME_CODE,    // the kernel has a line of the user's or of an ordinary package, or the accesses have no lines
    SB_BLAME_OVERLAP, // the two accesses reach the element through different arguments
    SB_BLAME_INDICES, // the kernel scatters values, and was given one index twice
    SB_BLAME_UNKNOWN,
} sb_blame;

typedef struct sb_callers {
    bool is_known;
    uint64_t *pointers; // by step: a bit for each pointer argument that its address derives from; NULL for user's code
    bool *scatters;     // by step: a plain store to an address that depends on data, in an array that is never loaded
} sb_callers;

// `callers` starts as zeros and lasts for one launch.
sb_blame sb_blame_for(sb_callers *callers, sb_checker *checker, const sb_step *first, const sb_step *second);
