// A file that the command and the user's process both map, so that progress shows, and so that the command knows where
// a process was even if it was killed.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef struct sb_progress {
    // Set by a signal: see interrupt.h. The running kernel then stops with SB_INTERRUPTED, and the report says where it
    // was.
    atomic_int interrupt;
    atomic_int busy;                  // a launch is being run or explained
    atomic_int is_unsaved;            // the report on disk lags, because it could not be written
    atomic_int is_finished;           // the checks that wait for the end of the process have been made
    atomic_uint_fast64_t launches;    // attempted so far; the report's own count may lag
    atomic_uint_fast64_t passed_over; // of those, the ones that --kernel or --launch left out
    atomic_uint_fast64_t checked;     // and the ones that were checked whole for faults
    atomic_uint_fast64_t blocks_done, blocks_total;
    char kernel[128];
    char activity[64]; // "running", "replaying without fusing", ...
} sb_progress;
