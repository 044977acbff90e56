// The calls that allocate and free.
#include "intercept/relay/allocations.h"
#include "intercept/relay/real.h"
#include "intercept/relay/waits.h"

// A card packs allocations end to end, and an overrun would then pass for an access to the next one. PyTorch packs
// tensors into its large blocks anyway, and each of those would cost another two mebibytes.
static size_t padded(size_t size)
{
    enum { LARGE_PAGE = 2 << 20 };
    if (!size || samebits_is_agreeing() || size > SIZE_MAX - SB_PADDING || (size % LARGE_PAGE == 0 && sb_has_pytorch()))
        return size;
    return size + SB_PADDING;
}

static void note_allocation(sb_memory_kind kind, uint64_t address, size_t size, sb_place place)
{
    SB_WITH_LOCK (SB_SESSION)
        if (!samebits_is_agreeing()) // nothing is replayed then, so the table stays empty
            sb_allocations_allocated(kind, address, size, place);
}

// `call` allocates `room` bytes at `address`.
#define ALLOCATE(kind, address, size, call)                                                                            \
    size_t room = padded(size);                                                                                        \
    CUresult result = call;                                                                                            \
    if (result == CUDA_ERROR_OUT_OF_MEMORY && (room = size))                                                           \
        result = call;                                                                                                 \
    if (!result && (address))                                                                                          \
        note_allocation(kind, (uint64_t)(address), size, sb_user_line(SB_CALLER));                                     \
    return result

SB_RELAY(cuMemAlloc_v2, (CUdeviceptr * dptr, size_t bytesize),
         ALLOCATE(SB_MEMORY_DEVICE, *dptr, bytesize, real(dptr, room)))
SB_RELAY(cuMemAllocManaged, (CUdeviceptr * dptr, size_t bytesize, unsigned flags),
         ALLOCATE(SB_MEMORY_MANAGED, *dptr, bytesize, real(dptr, room, flags)))
SB_RELAY_BOTH(cuMemAllocAsync, _ptsz, (CUdeviceptr * dptr, size_t bytesize, CUstream hStream),
              ALLOCATE(SB_MEMORY_DEVICE, *dptr, bytesize, real(dptr, room, hStream)))
SB_RELAY_BOTH(cuMemAllocFromPoolAsync, _ptsz,
              (CUdeviceptr * dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream),
              ALLOCATE(SB_MEMORY_DEVICE, *dptr, bytesize, real(dptr, room, pool, hStream)))
SB_RELAY(cuMemAllocHost_v2, (void **pp, size_t bytesize), ALLOCATE(SB_MEMORY_PINNED, *pp, bytesize, real(pp, room)))
SB_RELAY(cuMemHostAlloc, (void **pp, size_t bytesize, unsigned Flags),
         ALLOCATE(SB_MEMORY_PINNED, *pp, bytesize, real(pp, room, Flags)))

CUresult cuMemAllocPitch_v2(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                            unsigned ElementSizeBytes)
{
    SB_TRY(SB_REAL(cuMemAllocPitch_v2)(dptr, pPitch, WidthInBytes, Height, ElementSizeBytes));
    note_allocation(SB_MEMORY_DEVICE, *dptr, *pPitch * Height, sb_user_line(SB_CALLER));
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags)
{
    SB_TRY(SB_REAL(cuMemHostRegister_v2)(p, bytesize, Flags));
    note_allocation(SB_MEMORY_REGISTERED, (uintptr_t)p, bytesize, sb_user_line(SB_CALLER));
    return CUDA_SUCCESS;
}

// Must precede the real call, after which another thread may be given the address. `kinds` has a bit for each kind of
// memory that the call can free. Returns the allocation as it was.
static sb_extent note_free(uint64_t address, unsigned kinds, sb_place place)
{
    sb_extent extent = {0};
    SB_WITH_LOCK (SB_SESSION) {
        sb_waits_note_wait(CU_STREAM_LEGACY);
        extent = sb_extent_at(address);
        if (kinds >> extent.kind & 1)
            sb_allocations_freed(address, place);
    }
    return extent;
}

// Memory that is live in the table but unknown to the driver was destroyed with its context. Freeing it is no fault.
static void report_refused_free(uint64_t address, sb_extent extent, sb_place place, CUresult result)
{
    SB_WITH_LOCK (SB_SESSION)
        if (!samebits_is_agreeing() && (!extent.address || extent.is_freed || sb_is_known_to_driver(address)))
            sb_refuse_free(address, extent, place, result);
}

#define FREE(address, kinds, call)                                                                                     \
    sb_place place = (address) ? sb_user_line(SB_CALLER) : (sb_place){0};                                              \
    sb_extent extent = note_free((uint64_t)(address), kinds, place);                                                   \
    CUresult result = call;                                                                                            \
    if (result && !sb_is_in_vendor_library(SB_CALLER))                                                                 \
        report_refused_free((uint64_t)(address), extent, place, result);                                               \
    return result

SB_RELAY(cuMemFree_v2, (CUdeviceptr dptr), FREE(dptr, 1 << SB_MEMORY_DEVICE | 1 << SB_MEMORY_MANAGED, real(dptr)))
SB_RELAY_BOTH(cuMemFreeAsync, _ptsz, (CUdeviceptr dptr, CUstream hStream),
              FREE(dptr, 1 << SB_MEMORY_DEVICE, real(dptr, hStream)))
SB_RELAY(cuMemFreeHost, (void *p), FREE(p, 1 << SB_MEMORY_PINNED, real(p)))
SB_RELAY(cuMemHostUnregister, (void *p), note_free((uintptr_t)p, 1 << SB_MEMORY_REGISTERED, sb_user_line(SB_CALLER));
         return real(p))

// An array of the same size reuses the memory, as it would without samebits, so nothing has to synchronize.
CUresult samebits_reissue(CUdeviceptr *address, size_t old_size, size_t size)
{
    sb_extent old = {0};
    SB_WITH_LOCK (SB_SESSION)
        old = sb_extent_at(*address);
    if (size == old_size) {
        note_allocation(old.kind, *address, size, samebits_host_line());
        return CUDA_SUCCESS;
    }
    SB_TRY(cuMemFree(*address));
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    return old.kind == SB_MEMORY_MANAGED ? cuMemAllocManaged(address, size, CU_MEM_ATTACH_GLOBAL)
                                         : cuMemAlloc(address, size);
}
