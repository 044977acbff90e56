// Finds by experiment whether a launch stops short of the work that its kernel's own tests allow: it runs blocks beyond
// the grid and threads beyond the block, and looks at what they do and how far out they go on doing it.
#pragma once

#include "analysis/faults/launches/probe.h"

typedef struct sb_shortage {
    unsigned axis;      // 0 for x
    bool lacks_threads; // in each block; else it lacks blocks
    uint64_t needed;    // of those, along the axis
    bool writes;        // the missed elements are outputs; else they are inputs, as a reduction's are
    bool is_offset;     // a parameter moves the work, as when a job is launched in pieces
    sb_missed example;
    sb_dimensions thread, block; // whose access that is
    SB_LIST(uint64_t) offsets;   // of a sample of the missed elements, in the example's allocation
} sb_shortage;

// `leading_blocks` is how many were watched from the first on. The sample belongs to the watch's arena.
bool sb_find_shortage(sb_probe *probe, uint64_t leading_blocks, sb_shortage *shortage);
