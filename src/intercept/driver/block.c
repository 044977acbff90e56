#include "intercept/driver/block.h"

#include "intercept/driver/refusal.h"

sb_usage sb_device_usage, sb_graph_usage;

// The serial number of the newest block: now, and when a context was last destroyed.
static uint64_t latest_serial, ended_serial;

static void use(sb_usage *usage, size_t size)
{
    usage->now += size;
    if (usage->now > usage->most)
        usage->most = usage->now;
}

static void release_block(void *object)
{
    sb_memory_block *block = object;
    if (!sb_is_host_memory(block->kind))
        sb_device_usage.now -= block->size;
    if (block->from_graph)
        sb_graph_usage.now -= block->size;
    if (sb_handle_find(SB_HANDLE_POOL, block->pool))
        block->pool->usage.now -= block->size;
    sb_session_free(sb_the_driver.session, sb_block_address(block), sb_this_thread.place);
}

CUresult sb_block_new(sb_memory_block **block, CUcontext context, sb_memory_kind kind, size_t size, void *registered)
{
    sb_driver *driver = &sb_the_driver;
    SB_REQUIRE(sb_is_host_memory(kind) || size <= ((size_t)driver->card.memory_mib << 20) - sb_device_usage.now,
               OUT_OF_MEMORY);
    const sb_allocation *allocation =
        sb_session_allocate(driver->session, kind, size, registered, sb_this_thread.place);
    SB_REQUIRE(allocation, OUT_OF_MEMORY);
    sb_handle handle = {SB_HANDLE_BLOCK, context, release_block, (void *)allocation->address};
    if (!(*block = sb_handle_new(sizeof **block, handle))) {
        sb_session_free(driver->session, allocation->address, sb_this_thread.place);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    latest_serial = allocation->serial;
    (*block)->kind = kind;
    (*block)->size = size;
    if (!sb_is_host_memory(kind))
        use(&sb_device_usage, size);
    return CUDA_SUCCESS;
}

void sb_block_set_pool(sb_memory_block *block, CUmemoryPool pool)
{
    block->pool = pool;
    block->is_stream_ordered = true;
    use(&pool->usage, block->size);
}

void sb_block_give_to_graph(sb_memory_block *block)
{
    block->from_graph = block->is_stream_ordered = true;
    use(&sb_graph_usage, block->size);
}

void sb_block_free(sb_memory_block *block)
{
    block->in_use = false;
    if (!block->graph_references)
        sb_handle_delete(block);
}

void sb_note_context_end(void)
{
    ended_serial = latest_serial;
}

CUresult sb_block_refuse_free(CUdeviceptr address, CUresult error)
{
    const sb_allocation *known = sb_session_nearest(sb_the_driver.session, address);
    if (ended_serial && (!known || (!known->bytes && known->serial <= ended_serial)))
        return error;
    return sb_refuse_free(address, sb_extent_at(address), sb_this_thread.place, error);
}

void sb_block_refer(CUdeviceptr address, int change)
{
    sb_memory_block *block = sb_block_at(address);
    if (!block || !block->from_graph)
        return;
    block->graph_references += (unsigned)change;
    if (!block->in_use)
        sb_block_free(block);
}

sb_memory_block *sb_block_at(CUdeviceptr address)
{
    return sb_handle_find(SB_HANDLE_BLOCK, (void *)address);
}
