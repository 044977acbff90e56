// Runs one block that a launch lacks, in an overlay, and notes what its threads do that no launch has done.
#pragma once

#include "analysis/faults/launches/coverage.h"
#include "analysis/faults/unwritten/contents.h"

// An access, within bounds, to an element that the launch left alone.
typedef struct sb_missed {
    const sb_allocation *allocation;
    const sb_step *step; // NULL if there is no such access
    uint64_t offset;
    uint32_t size;
} sb_missed;

typedef struct sb_probed_thread {
    sb_missed load, store; // its first such load and last such store; both empty if it makes an invalid access
    bool invalid_accesses; // it goes out of bounds, or reads an input that nothing has written
    bool repeats;          // it stores to an element that the launch wrote, repeating another thread's work
    bool passes;           // it passes the kernel's guards and reaches one of the `guarded` steps
    bool underruns;        // it goes before the start of an array
    bool writes;           // to global memory
    uint64_t trace;        // a hash of its accesses to global memory, and their addresses
} sb_probed_thread;

// Set the first four members, and zero the rest. The caller clears `overlay` at the end.
typedef struct sb_probe {
    sb_checker *checker;
    const sb_coverage *coverage;
    sb_contents *contents;
    sb_launch launch; // its shifts are the latest run's
    sb_overlay overlay;
    bool *guarded; // by step, or NULL

    // Of the latest run.
    sb_probed_thread *threads;
    uint32_t thread_count;
    bool has_begun, writes_global, writes_shared;
} sb_probe;

// The kernel sees the launch's own shape, `block` as its block's index, and its threads' indices plus `thread_shift`.
// Returns how the block ended.
sb_result_code sb_probe_run(sb_probe *probe, sb_dimensions block, sb_dimensions thread_shift);
