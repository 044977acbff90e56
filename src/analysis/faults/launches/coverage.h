// Which bytes of each allocation the latest launches read and wrote.
#pragma once

#include "analysis/faults/races/marks.h"

// What one launch did to one allocation.
typedef struct sb_visit {
    const char *kernel;
    uint64_t arguments; // a hash of the launch's parameters and block shape
    uint64_t start, end, touched;
    uint64_t middle;   // a byte in the middle of what it wrote, or of what it read if it wrote nothing
    sb_spans spans[3]; // by sb_access_kind
    bool writes;
    bool reduces;    // the launch read far more of some array than it wrote of any
    bool is_fetched; // the host has copied from the allocation since
} sb_visit;

// All zeros is empty.
typedef struct sb_coverage {
    sb_arena arena;
    sb_side_table by_index;
    uint64_t launch_number; // the latest
    bool was_idle;          // it wrote nothing
} sb_coverage;

void sb_coverage_free(sb_coverage *coverage);

// `kernel` must outlive the coverage, and be the same pointer for the same kernel. A launch that writes nothing pays an
// empty visit to each allocation that it is given and does not read.
void sb_coverage_launch(sb_coverage *coverage, const char *kernel, const sb_launch *launch,
                        const sb_footprint *footprints, size_t count);
void sb_coverage_transfer(sb_coverage *coverage, const sb_transfer *transfer);

// The latest launch's visit, or NULL if it did not touch the allocation.
const sb_visit *sb_latest_visit(const sb_coverage *coverage, const sb_allocation *allocation);

// Whether the launch wrote, or read, this byte. If it had too many spans to keep, every byte after the last kept span
// counts, up to `end`.
bool sb_visit_reaches(const sb_visit *visit, uint64_t offset, bool writes);

// Whether an earlier launch did this byte as another part of the latest launch's job. A kernel that also covered the
// latest launch's part, such as one that clears the array, does not count.
bool sb_is_done_earlier(const sb_coverage *coverage, const sb_allocation *allocation, uint64_t offset, bool writes);

// Whether the latest launch's kernel has covered more of the allocation before, from the same start.
bool sb_has_shrunk(const sb_coverage *coverage, const sb_allocation *allocation);

// Whether the latest launch's kernel has accessed a different part of the allocation before.
bool sb_has_moved(const sb_coverage *coverage, const sb_allocation *allocation);
