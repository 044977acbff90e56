// The calls that allocate, free, copy and fill.
#include "intercept/relay/allocations.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/real.h"

// A card packs allocations end to end, and an overrun would then pass for an access to the next one. PyTorch packs
// tensors into its large blocks anyway, and each of those would cost another two mebibytes.
static size_t padded(size_t size)
{
    enum { LARGE_PAGE = 2 << 20 };
    if (!size || samebits_is_agreeing() || size > SIZE_MAX - SB_PADDING || (size % LARGE_PAGE == 0 && sb_has_pytorch()))
        return size;
    return size + SB_PADDING;
}

static CUresult note_allocation(sb_memory_kind kind, uint64_t address, size_t size, sb_place place)
{
    SB_ENTER(SB_SESSION);
    if (!samebits_is_agreeing()) // when nothing is replayed, the allocation table stays empty
        sb_allocations_allocated(kind, address, size, place);
    return CUDA_SUCCESS;
}

// `call` allocates `room` bytes at `address`.
#define ALLOCATE(kind, address, size, call)                                                                            \
    size_t room = padded(size);                                                                                        \
    CUresult result = call;                                                                                            \
    if (result == CUDA_ERROR_OUT_OF_MEMORY && (room = size))                                                           \
        result = call;                                                                                                 \
    if (!result && (address))                                                                                          \
        note_allocation(kind, (uint64_t)(address), size, sb_line_behind(SB_CALLER));                                   \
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
    note_allocation(SB_MEMORY_DEVICE, *dptr, *pPitch * Height, sb_line_behind(SB_CALLER));
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister_v2(void *p, size_t bytesize, unsigned Flags)
{
    SB_TRY(SB_REAL(cuMemHostRegister_v2)(p, bytesize, Flags));
    note_allocation(SB_MEMORY_REGISTERED, (uintptr_t)p, bytesize, sb_line_behind(SB_CALLER));
    return CUDA_SUCCESS;
}

// Comes before the real call, after which another thread may be given the address. `kinds` has a bit for each kind of
// memory that the call can free.
static CUresult note_free(uint64_t address, unsigned kinds, sb_place place, sb_extent *extent)
{
    SB_ENTER(SB_SESSION);
    *extent = sb_extent_at(address);
    if (kinds >> extent->kind & 1)
        sb_allocations_freed(address, place);
    return CUDA_SUCCESS;
}

// Memory that the allocation table has and the driver lacks has ended with its context, and freeing it is no fault.
static CUresult refuse_free(uint64_t address, sb_extent extent, sb_place place, CUresult result)
{
    SB_ENTER(SB_SESSION);
    if (!samebits_is_agreeing() && (!extent.address || extent.is_freed || sb_is_known_to_driver(address)))
        sb_refuse_free(address, extent, place, result);
    return CUDA_SUCCESS;
}

#define FREE(address, kinds, call)                                                                                     \
    sb_place place = (address) ? sb_line_behind(SB_CALLER) : (sb_place){0};                                            \
    sb_extent extent = {0};                                                                                            \
    note_free((uint64_t)(address), kinds, place, &extent);                                                             \
    CUresult result = call;                                                                                            \
    if (result && !sb_is_in_vendor_library(SB_CALLER))                                                                 \
        refuse_free((uint64_t)(address), extent, place, result);                                                       \
    return result

SB_RELAY(cuMemFree_v2, (CUdeviceptr dptr), FREE(dptr, 1 << SB_MEMORY_DEVICE | 1 << SB_MEMORY_MANAGED, real(dptr)))
SB_RELAY_BOTH(cuMemFreeAsync, _ptsz, (CUdeviceptr dptr, CUstream hStream),
              FREE(dptr, 1 << SB_MEMORY_DEVICE, real(dptr, hStream)))
SB_RELAY(cuMemFreeHost, (void *p), FREE(p, 1 << SB_MEMORY_PINNED, real(p)))
SB_RELAY(cuMemHostUnregister, (void *p),
         note_free((uintptr_t)p, 1 << SB_MEMORY_REGISTERED, sb_line_behind(SB_CALLER), &(sb_extent){0});
         return real(p))

static CUresult find_extent(uint64_t address, sb_extent *extent)
{
    SB_ENTER(SB_SESSION);
    return SB_GIVE(extent, sb_extent_at(address));
}

// An array of the same size takes the same memory, as it would without samebits, and so nothing waits.
CUresult samebits_reissue(CUdeviceptr *address, size_t old_size, size_t size)
{
    sb_extent old = {0};
    SB_TRY(find_extent(*address, &old));
    if (size == old_size)
        return note_allocation(old.kind, *address, size, samebits_host_line());
    SB_TRY(cuMemFree(*address));
    *address = 0;
    if (!size)
        return CUDA_SUCCESS;
    return old.kind == SB_MEMORY_MANAGED ? cuMemAllocManaged(address, size, CU_MEM_ATTACH_GLOBAL)
                                         : cuMemAlloc(address, size);
}

static CUresult check_awaited(uint64_t from, bool *is_awaited)
{
    SB_ENTER(SB_SESSION);
    *is_awaited = sb_allocations_awaits(from);
    return CUDA_SUCCESS;
}

// Whether the card would take a copy or a fill only because of the padding after an allocation.
static bool reaches_padding(sb_range range)
{
    sb_extent extent = {0};
    size_t size = 0;
    find_extent(range.start, &extent);
    return extent.address && !extent.is_freed && range.size > extent.size - (range.start - extent.address) &&
           !SB_REAL(cuMemGetAddressRange)(NULL, &size, range.start) && size == extent.size + SB_PADDING;
}

// Exactly one of `copy` and `fill` is given. The failures of NVIDIA's libraries are their own affair.
static CUresult refuse(const CUDA_MEMCPY3D *copy, const CUDA_MEMSET_NODE_PARAMS *fill, CUresult result,
                       const void *caller)
{
    sb_watch_result(result);
    if (samebits_is_agreeing() || sb_is_in_vendor_library(caller))
        return result;
    sb_allocations_unobserved(); // so that the destination's readers are not blamed too
    sb_place place = sb_line_behind(caller);
    __attribute__((cleanup(sb_leave))) CUresult entered = sb_enter(SB_SESSION);
    return entered ? result : copy ? sb_refuse_copy(copy, place, result) : sb_refuse_fill(fill, place, result);
}

// A copy that is only being recorded into a graph must not be waited for.
static CUresult note_copy(const CUDA_MEMCPY3D *copy, CUstream stream, const void *caller)
{
    uint64_t to = sb_copy_destination(copy).start, from = sb_copy_source(copy).start;
    bool is_awaited = false;
    check_awaited(from, &is_awaited);
    is_awaited = is_awaited && !sb_is_recording(stream);
    sb_place place = is_awaited ? sb_line_behind(caller) : (sb_place){0};
    SB_ENTER(SB_SESSION);
    for (size_t layer = 0; copy->WidthInBytes && layer < copy->Depth; layer++)
        for (size_t row = 0; row < copy->Height; row++)
            sb_allocations_copied(to + (layer * copy->dstHeight + row) * copy->dstPitch,
                                  is_awaited ? from + (layer * copy->srcHeight + row) * copy->srcPitch : 0,
                                  copy->WidthInBytes, stream, place);
    return CUDA_SUCCESS;
}

static CUresult note_fill(const CUDA_MEMSET_NODE_PARAMS *fill, CUstream stream)
{
    SB_ENTER(SB_SESSION);
    for (size_t row = 0; fill->width && row < fill->height; row++)
        sb_allocations_copied(fill->dst + row * fill->pitch, 0, fill->width * fill->elementSize, stream, (sb_place){0});
    return CUDA_SUCCESS;
}

#define COPY(call, stream, description)                                                                                \
    const CUDA_MEMCPY3D copy = description;                                                                            \
    CUresult result = reaches_padding(sb_copy_destination(&copy)) || reaches_padding(sb_copy_source(&copy))            \
                          ? CUDA_ERROR_INVALID_VALUE                                                                   \
                          : (call);                                                                                    \
    if (result)                                                                                                        \
        return refuse(&copy, NULL, result, SB_CALLER);                                                                 \
    note_copy(&copy, stream, SB_CALLER);                                                                               \
    return CUDA_SUCCESS

#define FILL(call, stream, pitch, height)                                                                              \
    const CUDA_MEMSET_NODE_PARAMS fill = {to, pitch, value, sizeof value, width, height};                              \
    CUresult result = reaches_padding(sb_fill_destination(&fill)) ? CUDA_ERROR_INVALID_VALUE : (call);                 \
    if (result)                                                                                                        \
        return refuse(NULL, &fill, result, SB_CALLER);                                                                 \
    note_fill(&fill, stream);                                                                                          \
    return CUDA_SUCCESS

#define LINE(to_place, from_place)                                                                                     \
    sb_line_as_volume(CU_MEMORYTYPE_##to_place, (uint64_t)to, CU_MEMORYTYPE_##from_place, (uint64_t)from, size)

// A call and its asynchronous form, each for both kinds of default stream.
#define COPIES(now, later, To, From, line)                                                                             \
    SB_RELAY_BOTH(now, _ptds, (To to, From from, size_t size), COPY(real(to, from, size), usual, line))                \
    SB_RELAY_BOTH(later, _ptsz, (To to, From from, size_t size, CUstream stream),                                      \
                  COPY(real(to, from, size, stream), stream ?: usual, line))

#define FILLS(bits, Value)                                                                                             \
    SB_RELAY_BOTH(cuMemsetD##bits##_v2, _ptds, (CUdeviceptr to, Value value, size_t width),                            \
                  FILL(real(to, value, width), usual, 0, 1))                                                           \
    SB_RELAY_BOTH(cuMemsetD##bits##Async, _ptsz, (CUdeviceptr to, Value value, size_t width, CUstream stream),         \
                  FILL(real(to, value, width, stream), stream ?: usual, 0, 1))                                         \
    SB_RELAY_BOTH(cuMemsetD2D##bits##_v2, _ptds,                                                                       \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height),                            \
                  FILL(real(to, pitch, value, width, height), usual, pitch, height))                                   \
    SB_RELAY_BOTH(cuMemsetD2D##bits##Async, _ptsz,                                                                     \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height, CUstream stream),           \
                  FILL(real(to, pitch, value, width, height, stream), stream ?: usual, pitch, height))

#define DESCRIBED(call, stream, description)                                                                           \
    SB_REQUIRE(p, INVALID_VALUE);                                                                                      \
    COPY(call, stream, description)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, LINE(DEVICE, HOST))
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, LINE(HOST, DEVICE))
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, LINE(DEVICE, DEVICE))
COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr, LINE(UNIFIED, UNIFIED))
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
SB_RELAY_BOTH(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *p), DESCRIBED(real(p), usual, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *p), DESCRIBED(real(p), usual, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *p, CUstream stream),
              DESCRIBED(real(p, stream), stream ?: usual, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *p), DESCRIBED(real(p), usual, *p))
SB_RELAY_BOTH(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *p, CUstream stream),
              DESCRIBED(real(p, stream), stream ?: usual, *p))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
