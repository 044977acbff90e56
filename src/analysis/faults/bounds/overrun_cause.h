// Finds an earlier line that sends a thread out of its allocation: a test that lets one value too many pass, or an
// index in too narrow a type. Each suspect is corrected in a replay, and is blamed only if that ends the overrun.
#pragma once

#include "analysis/common/check.h"

// A thread's access outside all memory.
typedef struct sb_overrun {
    const sb_allocation *allocation; // the nearest; NULL if there is no such access
    uint64_t block;
    uint32_t thread;
    bool is_past_end;
} sb_overrun;

// If there is such a line, makes it the main line of the finding about the overrun. `deed` is what the access does:
// "reads past the end of a".
void sb_blame_overrun_cause(sb_checker *checker, const sb_overrun *overrun, const char *deed, sb_finding *finding);
