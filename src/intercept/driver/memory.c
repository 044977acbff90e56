// Allocating device, managed and pinned memory, and what a program may ask about an address.
#include "base/bits.h"
#include "intercept/driver/block.h"
#include "intercept/driver/stream.h"

enum { PITCH_ALIGNMENT = 512 };

static CUresult allocate(void *address, sb_memory_kind kind, size_t size, void *registered, unsigned flags)
{
    SB_ENTER(SB_CONTEXT | SB_LOCATED);
    SB_REQUIRE(address && size, INVALID_VALUE);
    SB_TRY(sb_capture_forbid_unsafe());
    sb_memory_block *block;
    SB_TRY(sb_block_new(&block, sb_current_context(), kind, size, registered));
    block->flags = flags;
    memcpy(address, &block->handle.key, sizeof(CUdeviceptr));
    return CUDA_SUCCESS;
}

// Waits for the device first, as CUDA does, unless the memory was allocated in stream order.
static CUresult release(CUdeviceptr address, sb_memory_kind kind, sb_memory_kind other_kind)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    if (sb_current_context())
        SB_TRY(sb_current_context()->sticky_error);
    if (!address)
        return CUDA_SUCCESS;
    sb_memory_block *block = sb_block_at(address);
    if (!block || (block->kind != kind && block->kind != other_kind))
        return kind == SB_MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED
                                            : sb_block_refuse_free(address, CUDA_ERROR_INVALID_VALUE);
    SB_TRY(sb_capture_forbid_unsafe());
    sb_receive_signals();
    if (block->is_stream_ordered)
        sb_session_end_lifetime(sb_the_driver.session, address, (sb_origin){sb_this_thread.place, SB_HOST_TIMELINE});
    else if (!sb_this_thread.is_tidying)
        sb_order_after_context(block->handle.context, SB_HOST_TIMELINE);
    sb_block_free(block);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    return allocate(dptr, SB_MEMORY_DEVICE, bytesize, NULL, 0);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned int ElementSizeBytes)
{
    SB_REQUIRE(pPitch && (ElementSizeBytes == 4 || ElementSizeBytes == 8 || ElementSizeBytes == 16), INVALID_VALUE);
    size_t size;
    *pPitch = sb_align_up(WidthInBytes, PITCH_ALIGNMENT);
    SB_REQUIRE(!__builtin_mul_overflow(*pPitch, Height, &size), OUT_OF_MEMORY);
    return cuMemAlloc(dptr, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned int flags)
{
    SB_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE);
    return allocate(dptr, SB_MEMORY_MANAGED, bytesize, NULL, flags);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return release(dptr, SB_MEMORY_DEVICE, SB_MEMORY_MANAGED);
}

CUresult samebits_reissue(CUdeviceptr *address, size_t old_size, size_t size)
{
    SB_ENTER(SB_CONTEXT | SB_LOCATED);
    sb_memory_block *old = sb_block_at(*address), *block = NULL;
    SB_REQUIRE(old && old->size == old_size, INVALID_VALUE);
    if (size) {
        SB_TRY(sb_block_new(&block, old->handle.context, old->kind, size, NULL));
        block->flags = old->flags;
        sb_session_hand_over(sb_the_driver.session, *address, sb_block_address(block));
    }
    sb_block_free(old);
    return SB_GIVE(address, block ? sb_block_address(block) : 0);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    SB_REQUIRE(Flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED, INVALID_VALUE);
    return bytesize ? allocate(pp, SB_MEMORY_PINNED, bytesize, NULL, Flags) : SB_GIVE(pp, NULL);
}

CUresult cuMemFreeHost(void *p)
{
    return release((uintptr_t)p, SB_MEMORY_PINNED, SB_MEMORY_PINNED);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags)
{
    SB_ENTER(SB_CONTEXT | SB_LOCATED);
    CUdeviceptr address = (uintptr_t)p;
    SB_REQUIRE(p && bytesize && address + bytesize > address, INVALID_VALUE);
    SB_EACH_HANDLE (sb_memory_block *, block, SB_HANDLE_BLOCK)
        if (sb_block_address(block) < address + bytesize && address < sb_block_address(block) + block->size)
            return block->kind == SB_MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                                       : CUDA_ERROR_INVALID_VALUE;
    return allocate(&address, SB_MEMORY_REGISTERED, bytesize, p, Flags);
}

CUresult cuMemHostUnregister(void *p)
{
    SB_REQUIRE(p, INVALID_VALUE);
    return release((uintptr_t)p, SB_MEMORY_REGISTERED, SB_MEMORY_REGISTERED);
}

static const sb_allocation *find(CUdeviceptr address)
{
    return sb_session_find(sb_the_driver.session, address);
}

CUresult cuMemHostGetFlags(unsigned int *pFlags, void *p)
{
    SB_ENTER(SB_CONTEXT);
    const sb_allocation *allocation = find((uintptr_t)p);
    SB_REQUIRE(allocation && sb_is_host_memory(allocation->kind), INVALID_VALUE);
    return SB_GIVE(pFlags, sb_block_at(allocation->address)->flags | CU_MEMHOSTALLOC_DEVICEMAP);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags)
{
    SB_REQUIRE(!Flags, INVALID_VALUE);
    SB_TRY(cuMemHostGetFlags(&Flags, p));
    return SB_GIVE(pdptr, (uintptr_t)p);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    SB_ENTER(SB_CONTEXT);
    size_t size = (size_t)sb_the_driver.card.memory_mib << 20;
    SB_ANSWER(free, size - sb_device_usage.now);
    SB_ANSWER(total, size);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    SB_ENTER(SB_CONTEXT);
    const sb_allocation *allocation = find(dptr);
    SB_REQUIRE(allocation, NOT_FOUND);
    SB_ANSWER(pbase, allocation->address);
    SB_ANSWER(psize, allocation->size);
    return CUDA_SUCCESS;
}

// With no allocation, gives the zeros that cuPointerGetAttributes promises.
static CUresult describe_pointer(void *data, CUpointer_attribute attribute, CUdeviceptr address)
{
    static const sb_allocation none;
    const sb_allocation *found = find(address), *allocation = found ? found : &none;
    const sb_memory_block *block = sb_block_at(allocation->address);
    bool is_host = sb_is_host_memory(allocation->kind), is_managed = allocation->kind == SB_MEMORY_MANAGED;
    CUcontext context = block ? block->handle.context : sb_current_context();
    SB_REQUIRE(data, INVALID_VALUE);
#define GIVE(type, value) (*(type *)data = found ? (type)(value) : (type)0, CUDA_SUCCESS)
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return GIVE(CUcontext, context);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: return GIVE(unsigned, is_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return GIVE(CUdeviceptr, address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return GIVE(void *, is_host || is_managed ? address : 0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID: return GIVE(unsigned long long, allocation->serial + 1);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return GIVE(unsigned, is_managed);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return SB_GIVE((int *)data, found ? 0 : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return GIVE(CUdeviceptr, allocation->address);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return GIVE(size_t, allocation->size);
    case CU_POINTER_ATTRIBUTE_MAPPED: return GIVE(bool, true);
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
    case CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE: return GIVE(bool, false);
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE: return GIVE(CUmemoryPool, block ? block->pool : NULL);
    default: return samebits_refuse_call("a pointer attribute that concerns sharing or mapping memory");
    }
#undef GIVE
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    SB_ENTER(SB_INITIALIZED);
    const sb_allocation *allocation = find(ptr);
    SB_REQUIRE(allocation, INVALID_VALUE);
    SB_REQUIRE(attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER || allocation->kind >= SB_MEMORY_MANAGED, INVALID_VALUE);
    return describe_pointer(data, attribute, ptr);
}

CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes, void **data,
                                CUdeviceptr ptr)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(attributes && data, INVALID_VALUE);
    for (unsigned index = 0; index < numAttributes; index++)
        SB_TRY(describe_pointer(data[index], attributes[index], ptr));
    return CUDA_SUCCESS;
}

// Managed memory is always where both sides can reach it, so advice about it needs only to be valid.
static CUresult check_managed(CUdeviceptr address, size_t size, CUmemLocation location)
{
    SB_ENTER(SB_CONTEXT);
    const sb_allocation *allocation = find(address);
    SB_REQUIRE(allocation && allocation->kind == SB_MEMORY_MANAGED, INVALID_VALUE);
    SB_REQUIRE(size <= allocation->size - (address - allocation->address), INVALID_VALUE);
    SB_REQUIRE(location.type != CU_MEM_LOCATION_TYPE_DEVICE || location.id == 0, INVALID_DEVICE);
    return CUDA_SUCCESS;
}

CUresult cuMemAdvise(CUdeviceptr devPtr, size_t count, CUmem_advise advice, CUmemLocation location)
{
    SB_REQUIRE(advice >= CU_MEM_ADVISE_SET_READ_MOSTLY && advice <= CU_MEM_ADVISE_UNSET_ACCESSED_BY, INVALID_VALUE);
    return check_managed(devPtr, count, location);
}

CUresult cuMemPrefetchAsync(CUdeviceptr devPtr, size_t count, CUmemLocation location, unsigned int flags,
                            CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(!flags, INVALID_VALUE);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_TRY(check_managed(devPtr, count, location));
    // Like any work, it joins the legacy stream with the blocking ones.
    return hStream->origin ? CUDA_SUCCESS : sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cuStreamAttachMemAsync(CUstream hStream, CUdeviceptr dptr, size_t length, unsigned int flags)
{
    SB_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST || flags == CU_MEM_ATTACH_SINGLE,
               INVALID_VALUE);
    return cuMemPrefetchAsync(dptr, length, (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST}, 0, hStream);
}
