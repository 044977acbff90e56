// What kernels have written last, array by array, and whether it has since reached the host or another kernel.
#pragma once

#include "analysis/common/check.h"

typedef struct sb_result {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
    bool is_retired; // the device no longer holds it, so `bytes` is a copy of its own
    sb_name name;
    unsigned element_size;

    uint64_t launch_number;
    const char *kernel;
    sb_place launched_at, stored_at;

    bool is_read;                // by a later launch, or by a copy within the device
    size_t first_sent, end_sent; // the bytes that downloads have spanned since the launch
    sb_place sent_at;            // the latest download, even before the launch
    bool is_compared;            // the program has compared some value of the GPU's since it was copied back
} sb_result;

// All zeros is empty.
typedef struct sb_results {
    sb_arena arena;
    SB_LIST(sb_result) list;
    size_t retired_bytes;
    unsigned retired_count;
} sb_results;

static inline bool sb_is_undelivered(const sb_result *result)
{
    return !result->is_read && result->end_sent - result->first_sent < result->size;
}

// It may also have been copied back to where the program never looks, as when a call's value is dropped.
static inline bool sb_may_be_missed(const sb_result *result)
{
    return sb_is_undelivered(result) || (!result->is_read && !result->is_compared);
}

// The one that the device holds at this address, or NULL.
sb_result *sb_result_at(const sb_results *results, uint64_t address);

// The launch that is ending has written the array at this address, with this step. Raises.
void sb_results_write(sb_results *results, sb_checker *checker, const sb_launch_info *info,
                      const sb_allocation *allocation, uint64_t address, const sb_step *store);

// These apply to each result that the range overlaps.
void sb_results_read(sb_results *results, uint64_t address, size_t size);
void sb_results_send(sb_results *results, uint64_t address, size_t size, sb_place place);

// A copy within the device makes a result of its destination too. Raises.
void sb_results_copy(sb_results *results, const sb_transfer *transfer);

// Forgets those that the range covers. If asked, it keeps a copy of any that may be missed. Raises.
void sb_results_end(sb_results *results, uint64_t address, size_t size, bool keeps_missed);

void sb_results_clear(sb_results *results);
