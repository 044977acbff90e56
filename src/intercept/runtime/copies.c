#include "intercept/runtime/copies.h"

#include "intercept/runtime/registry.h"

#include <stdbool.h>
#include <stdio.h>

static CUmemorytype type_of_end(enum cudaMemcpyKind kind, enum cudaMemcpyKind also_on_device)
{
    if (kind == cudaMemcpyDefault)
        return CU_MEMORYTYPE_UNIFIED;
    return kind == cudaMemcpyDeviceToDevice || kind == also_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
}

int sb_volume_copy(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *given)
{
    SB_REQUIRE(given, INVALID_VALUE);
    if (given->srcArray || given->dstArray)
        return samebits_refuse_call("CUDA arrays");
    if (given->kind > cudaMemcpyDefault)
        return samebits_refuse_transfer(cudaErrorInvalidMemcpyDirection, "its direction is no cudaMemcpyKind");
    struct cudaExtent extent = given->extent;
    if ((extent.height > 1 || extent.depth > 1) &&
        (extent.width > given->srcPtr.pitch || extent.width > given->dstPtr.pitch))
        return samebits_refuse_transfer(cudaErrorInvalidPitchValue, "a row is wider than its pitch");
#define END(end, also_on_device)                                                                                       \
    .end##XInBytes = given->end##Pos.x, .end##Y = given->end##Pos.y, .end##Z = given->end##Pos.z,                      \
    .end##MemoryType = type_of_end(given->kind, also_on_device), .end##Host = given->end##Ptr.ptr,                     \
    .end##Device = (CUdeviceptr)given->end##Ptr.ptr, .end##Pitch = given->end##Ptr.pitch,                              \
    .end##Height = given->end##Ptr.ysize
    *copy = (CUDA_MEMCPY3D){END(src, cudaMemcpyDeviceToHost), END(dst, cudaMemcpyHostToDevice),
                            .WidthInBytes = extent.width, .Height = extent.height, .Depth = extent.depth};
#undef END
    return cudaSuccess;
}

static int plane_copy(CUDA_MEMCPY3D *copy, void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                      size_t height, enum cudaMemcpyKind kind)
{
    struct cudaMemcpy3DParms volume = {.srcPtr = {(void *)from, from_pitch, width, height},
                                       .dstPtr = {to, to_pitch, width, height},
                                       .extent = {width, height, 1},
                                       .kind = kind};
    return sb_volume_copy(copy, &volume);
}

int sb_line_copy(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, enum cudaMemcpyKind kind)
{
    return plane_copy(copy, to, size, from, size, size, 1, kind);
}

// Exactly one of `to` and `from` is the symbol, as `direction` tells.
static int symbol_copy(CUDA_MEMCPY3D *copy, const void *to, const void *from, size_t size, size_t offset,
                       enum cudaMemcpyKind kind, enum cudaMemcpyKind direction)
{
    const void **symbol = direction == cudaMemcpyHostToDevice ? &to : &from;
    CUdeviceptr address;
    size_t room;
    SB_TRY(samebits_refuse_transfer(sb_registered_variable(&address, &room, *symbol),
                                    "its symbol is no __device__ or __constant__ variable"));
    if (offset > room || size > room - offset) {
        char reason[128];
        (void)snprintf(reason, sizeof reason, "it takes %zu bytes at offset %zu of a variable of %zu", size, offset,
                       room);
        return samebits_refuse_transfer(cudaErrorInvalidValue, reason);
    }
    if (kind != direction && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        return samebits_refuse_transfer(cudaErrorInvalidMemcpyDirection, "its direction does not suit its symbol");
    *symbol = (const void *)(address + offset);
    return sb_line_copy(copy, (void *)to, from, size, kind);
}

// With no stream, the fill is a blocking one.
static int fill_volume(struct cudaPitchedPtr to, int value, struct cudaExtent extent, const cudaStream_t *stream)
{
    for (size_t layer = 0; layer < extent.depth; layer++) {
        CUdeviceptr start = (CUdeviceptr)to.ptr + layer * to.ysize * to.pitch;
        SB_TRY(stream ? cuMemsetD2D8Async(start, to.pitch, (unsigned char)value, extent.width, extent.height, *stream)
                      : cuMemsetD2D8(start, to.pitch, (unsigned char)value, extent.width, extent.height));
    }
    return cudaSuccess;
}

// A blocking entry point and its asynchronous one, where `describe` fills in `copy`.
#define COPIES(name, parameters, describe)                                                                             \
    SB_TRANSLATED(name, parameters, CUDA_MEMCPY3D copy, describe, cuMemcpy3D(&copy))                                   \
    SB_TRANSLATED(name##Async, (SB_UNWRAP parameters, cudaStream_t stream), CUDA_MEMCPY3D copy, describe,              \
                  cuMemcpy3DAsync(&copy, stream))

COPIES(cudaMemcpy, (void *dst, const void *src, size_t count, enum cudaMemcpyKind kind),
       sb_line_copy(&copy, dst, src, count, kind))
COPIES(cudaMemcpy2D,
       (void *dst, size_t dpitch, const void *src, size_t spitch, size_t width, size_t height,
        enum cudaMemcpyKind kind),
       plane_copy(&copy, dst, dpitch, src, spitch, width, height, kind))
COPIES(cudaMemcpy3D, (const struct cudaMemcpy3DParms *p), sb_volume_copy(&copy, p))
COPIES(cudaMemcpyPeer, (void *dst, int dstDevice, const void *src, int srcDevice, size_t count),
       dstDevice || srcDevice ? cudaErrorInvalidDevice : sb_line_copy(&copy, dst, src, count, cudaMemcpyDeviceToDevice))
COPIES(cudaMemcpyToSymbol, (const void *symbol, const void *src, size_t count, size_t offset, enum cudaMemcpyKind kind),
       symbol_copy(&copy, symbol, src, count, offset, kind, cudaMemcpyHostToDevice))
COPIES(cudaMemcpyFromSymbol, (void *dst, const void *symbol, size_t count, size_t offset, enum cudaMemcpyKind kind),
       symbol_copy(&copy, dst, symbol, count, offset, kind, cudaMemcpyDeviceToHost))

#define FILLS(name, parameters, ...)                                                                                   \
    SB_ENTRY(name, parameters, fill_volume(__VA_ARGS__, NULL))                                                         \
    SB_ENTRY(name##Async, (SB_UNWRAP parameters, cudaStream_t stream), fill_volume(__VA_ARGS__, &stream))

FILLS(cudaMemset, (void *devPtr, int value, size_t count), (struct cudaPitchedPtr){devPtr}, value,
      (struct cudaExtent){count, 1, 1})
FILLS(cudaMemset2D, (void *devPtr, size_t pitch, int value, size_t width, size_t height),
      (struct cudaPitchedPtr){devPtr, pitch}, value, (struct cudaExtent){width, height, 1})
FILLS(cudaMemset3D, (struct cudaPitchedPtr pitchedDevPtr, int value, struct cudaExtent extent), pitchedDevPtr, value,
      extent)
