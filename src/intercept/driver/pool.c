// Stream-ordered allocation, from pools and in graphs. Pools cache nothing: freed memory is released at once.
#include "intercept/driver/block.h"
#include "intercept/driver/stream.h"

static CUmemoryPool default_pool, current_pool;

static CUresult make_pool(CUmemoryPool *pool)
{
    *pool = sb_handle_new(sizeof **pool, (sb_handle){SB_HANDLE_POOL});
    SB_REQUIRE(*pool, OUT_OF_MEMORY);
    for (size_t policy = 0; policy < SB_COUNT((*pool)->reuse); policy++)
        (*pool)->reuse[policy] = 1;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_REQUIRE(pool && poolProps, INVALID_VALUE);
    if (poolProps->handleTypes || poolProps->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
        poolProps->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return samebits_refuse_call("a memory pool that is shared between processes, managed or on the host");
    SB_REQUIRE(poolProps->location.id == 0, INVALID_VALUE);
    return make_pool(pool);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(pool != default_pool && sb_handle_find(SB_HANDLE_POOL, pool), INVALID_VALUE);
    if (pool == current_pool)
        current_pool = NULL;
    SB_EACH_HANDLE (sb_memory_block *, block, SB_HANDLE_BLOCK)
        if (block->pool == pool)
            block->pool = NULL;
    sb_handle_delete(pool);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(dev == 0, INVALID_DEVICE);
    if (!default_pool)
        SB_TRY(make_pool(&default_pool));
    return SB_GIVE(pool_out, default_pool);
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(cuDeviceGetDefaultMemPool(pool, dev));
    return current_pool ? SB_GIVE(pool, current_pool) : CUDA_SUCCESS;
}

CUresult cuDeviceSetMemPool(CUdevice dev, CUmemoryPool pool)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(dev == 0 && sb_handle_find(SB_HANDLE_POOL, pool), INVALID_VALUE);
    current_pool = pool;
    return CUDA_SUCCESS;
}

static CUresult report_usage(void *value, const sb_usage *usage, bool most)
{
    return SB_GIVE((cuuint64_t *)value, most ? usage->most : usage->now);
}

static CUresult reset_usage(const void *value, sb_usage *usage)
{
    SB_REQUIRE(value && *(const cuuint64_t *)value == 0, INVALID_VALUE);
    usage->most = usage->now;
    return CUDA_SUCCESS;
}

static bool is_high_mark(CUmemPool_attribute attribute)
{
    return attribute == CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH || attribute == CU_MEMPOOL_ATTR_USED_MEM_HIGH;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_POOL, pool) && attr && attr <= CU_MEMPOOL_ATTR_USED_MEM_HIGH, INVALID_VALUE);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return SB_GIVE((int *)value, pool->reuse[attr]);
    if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        return SB_GIVE((cuuint64_t *)value, pool->release_threshold);
    return report_usage(value, &pool->usage, is_high_mark(attr));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_POOL, pool) && attr && value, INVALID_VALUE);
    if (attr < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->reuse[attr] = *(int *)value;
    else if (attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
        pool->release_threshold = *(cuuint64_t *)value;
    else
        return is_high_mark(attr) ? reset_usage(value, &pool->usage) : CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep)
{
    (void)minBytesToKeep;
    SB_ENTER(SB_INITIALIZED);
    return sb_handle_find(SB_HANDLE_POOL, pool) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// The address is settled when the node is made.
static CUresult allocate_for_graph(sb_work *work, size_t size)
{
    SB_ENTER(SB_CONTEXT);
    sb_memory_block *block;
    SB_TRY(sb_block_new(&block, sb_current_context(), SB_MEMORY_DEVICE, size, NULL));
    sb_block_give_to_graph(block);
    *work = (sb_work){CU_GRAPH_NODE_TYPE_MEM_ALLOC, .address = sb_block_address(block)};
    return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(dptr && sb_handle_find(SB_HANDLE_POOL, pool), INVALID_VALUE);
    if (!bytesize)
        return SB_GIVE(dptr, 0);
    if (hStream->origin) {
        sb_work work;
        SB_TRY(allocate_for_graph(&work, bytesize));
        *dptr = work.address;
        return sb_stream_submit(hStream, &work);
    }
    sb_memory_block *block;
    SB_TRY(sb_block_new(&block, hStream->handle.context, SB_MEMORY_DEVICE, bytesize, NULL));
    sb_block_set_pool(block, pool);
    *dptr = sb_block_address(block);
    return sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_MEM_ALLOC, .address = *dptr});
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    CUmemoryPool pool;
    SB_TRY(cuDeviceGetMemPool(&pool, 0));
    return cuMemAllocFromPoolAsync(dptr, bytesize, pool, hStream);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_stream_resolve(&hStream));
    if (!dptr)
        return CUDA_SUCCESS;
    const sb_memory_block *block = sb_block_at(dptr);
    if (!block || block->kind != SB_MEMORY_DEVICE || (!block->from_graph && hStream->origin))
        return sb_block_refuse_free(dptr, block && block->kind == SB_MEMORY_MANAGED ? CUDA_ERROR_NOT_SUPPORTED
                                                                                    : CUDA_ERROR_INVALID_VALUE);
    return sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_MEM_FREE, .address = dptr});
}

CUresult cuGraphAddMemAllocNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                                size_t numDependencies, CUDA_MEM_ALLOC_NODE_PARAMS *nodeParams)
{
    SB_ENTER(SB_CONTEXT | SB_LOCATED);
    SB_REQUIRE(nodeParams && nodeParams->bytesize, INVALID_VALUE);
    sb_work work;
    SB_TRY(allocate_for_graph(&work, nodeParams->bytesize));
    nodeParams->dptr = work.address;
    return sb_graph_add(phGraphNode, hGraph, dependencies, numDependencies, &work);
}

CUresult cuGraphAddMemFreeNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                               size_t numDependencies, CUdeviceptr dptr)
{
    SB_ENTER(SB_CONTEXT | SB_LOCATED);
    const sb_memory_block *block = sb_block_at(dptr);
    SB_REQUIRE(block && block->from_graph, INVALID_VALUE);
    sb_work work = {CU_GRAPH_NODE_TYPE_MEM_FREE, .address = dptr};
    return sb_graph_add(phGraphNode, hGraph, dependencies, numDependencies, &work);
}

static bool is_graphs_high_mark(CUgraphMem_attribute attribute)
{
    return attribute == CU_GRAPH_MEM_ATTR_USED_MEM_HIGH || attribute == CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH;
}

CUresult cuDeviceGetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(device == 0, INVALID_DEVICE);
    return report_usage(value, &sb_graph_usage, is_graphs_high_mark(attr));
}

CUresult cuDeviceSetGraphMemAttribute(CUdevice device, CUgraphMem_attribute attr, void *value)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(device == 0, INVALID_DEVICE);
    return is_graphs_high_mark(attr) ? reset_usage(value, &sb_graph_usage) : CUDA_ERROR_INVALID_VALUE;
}
