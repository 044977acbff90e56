// The driver's record of each allocation: its flags, its pool, and the graphs that refer to it.
#pragma once

#include "intercept/driver/refusal.h"
#include "intercept/driver/state.h"

typedef struct sb_usage {
    cuuint64_t now, most; // bytes
} sb_usage;

struct CUmemPoolHandle_st {
    sb_handle handle;
    sb_usage usage;
    cuuint64_t release_threshold;
    int reuse[CU_MEMPOOL_ATTR_RELEASE_THRESHOLD]; // the policies, by attribute
};

typedef struct sb_memory_block {
    sb_handle handle;
    sb_memory_kind kind;
    size_t size;
    unsigned flags;
    CUmemoryPool pool;      // may have been destroyed
    bool is_stream_ordered; // it comes from a pool or a graph, so freeing it waits for nothing
    // A graph's allocation keeps its address from launch to launch, so it lasts while a graph refers to it.
    bool from_graph, in_use;
    unsigned graph_references;
} sb_memory_block;

extern sb_usage sb_device_usage, sb_graph_usage;

CUresult sb_block_new(sb_memory_block **block, CUcontext context, sb_memory_kind kind, size_t size, void *registered);
void sb_block_set_pool(sb_memory_block *block, CUmemoryPool pool);
void sb_block_give_to_graph(sb_memory_block *block);
void sb_block_free(sb_memory_block *block);

// Reports a free that fails with `error`, and returns that. Programs often reset the device and then run destructors,
// so freeing memory that may have been destroyed with its context is no fault.
CUresult sb_block_refuse_free(CUdeviceptr address, CUresult error);
void sb_note_context_end(void);

// Changes a block's count of graph references. Takes an address, since its context may have been destroyed.
void sb_block_refer(CUdeviceptr address, int change);

// The block that starts at `address`, or NULL.
sb_memory_block *sb_block_at(CUdeviceptr address);

static inline CUdeviceptr sb_block_address(const sb_memory_block *block)
{
    return (uintptr_t)block->handle.key;
}
