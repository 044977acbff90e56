// Finds whether a launch has fewer threads than its kernel's guards allow. It runs blocks beyond the grid and threads
// beyond the block, and measures how far out they still do useful work.
#pragma once

#include "analysis/faults/launches/odd_index.h"

typedef struct sb_shortage {
    unsigned axis;              // 0 for x
    bool lacks_threads;         // each block needs more threads; otherwise the grid needs more blocks
    uint64_t needed;            // threads or blocks along the axis
    uint64_t launched, lacking; // threads along the axis
    bool writes;                // the missed elements are outputs; else they are inputs, as a reduction's are
    bool is_offset;             // a parameter moves the work, as when a job is launched in pieces
    sb_odd_index odd_index;     // the kernel's own index, if that is the cause
    bool *guarded;              // as in sb_probe
    sb_missed example;
    sb_dimensions thread, block; // the thread that makes the example's access
    SB_LIST(uint64_t) offsets;   // of a sample of the missed elements, in the example's allocation
} sb_shortage;

// `leading_blocks` is how many consecutive blocks were checked, starting with block 0. The sample belongs to the
// checker's arena.
bool sb_find_shortage(sb_probe *probe, uint64_t leading_blocks, sb_shortage *shortage);
