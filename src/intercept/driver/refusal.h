// Reports the copies, fills and frees that CUDA refuses, with the reason. Both our driver and the relay use this. The
// caller holds the lock.
#pragma once

#include "intercept/common/ranges.h"
#include "intercept/driver/state.h"

// An allocation, live or freed. Its address is 0 if there is none.
typedef struct sb_extent {
    uint64_t address;
    size_t size;
    sb_memory_kind kind;
    bool is_freed;
    sb_place allocated_at, freed_at;
} sb_extent;

// The one that holds `address`. Each driver defines this from its own table.
sb_extent sb_extent_at(uint64_t address);

static inline bool sb_is_host_memory(sb_memory_kind kind)
{
    return kind == SB_MEMORY_PINNED || kind == SB_MEMORY_REGISTERED;
}

// The host's memory comes first.
typedef enum sb_residence { SB_PAGEABLE, SB_PINNED, SB_MANAGED, SB_ON_DEVICE } sb_residence;

// With unified addressing, the allocation decides this, whatever direction the program gave.
sb_residence sb_residence_of(sb_range range);

bool sb_range_is_valid(sb_range range);

// These return `result`. They report it as a fault unless it is success, or is caused by an earlier failure.
CUresult sb_refuse_copy(const CUDA_MEMCPY3D *copy, sb_place place, CUresult result);
CUresult sb_refuse_fill(const CUDA_MEMSET_NODE_PARAMS *fill, sb_place place, CUresult result);
CUresult sb_refuse_launch(sb_place place, CUresult result);
// `extent` is what held the address before the call.
CUresult sb_refuse_free(uint64_t address, sb_extent extent, sb_place place, CUresult result);
