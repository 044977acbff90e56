// The calls that copy and fill.
#include "intercept/driver/host_data.h"
#include "intercept/relay/allocations.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/real.h"

// Whether the card would take a copy or a fill only because of the padding after an allocation.
static bool reaches_padding(sb_range range)
{
    sb_extent extent = {0};
    size_t size = 0;
    SB_WITH_LOCK (SB_SESSION)
        extent = sb_extent_at(range.start);
    return extent.address && !extent.is_freed && range.size > extent.size - (range.start - extent.address) &&
           !SB_REAL(cuMemGetAddressRange)(NULL, &size, range.start) && size == extent.size + SB_PADDING;
}

// Exactly one of `copy` and `fill` is given. Failures inside NVIDIA's libraries are not reported.
static CUresult refuse(const CUDA_MEMCPY3D *copy, const CUDA_MEMSET_NODE_PARAMS *fill, CUresult result,
                       const void *caller)
{
    sb_note_result(result);
    if (samebits_is_agreeing() || sb_is_in_vendor_library(caller))
        return result;
    sb_allocations_unobserved(); // so that the destination's readers are not blamed too
    sb_place place = sb_user_line(caller);
    SB_WITH_LOCK (SB_SESSION)
        return copy ? sb_refuse_copy(copy, place, result) : sb_refuse_fill(fill, place, result);
    return result;
}

// A copy that is only being recorded into a graph must not be waited for.
static void note_copy(const CUDA_MEMCPY3D *copy, CUstream stream, const void *caller)
{
    uint64_t to = sb_copy_destination(copy).start, from = sb_copy_source(copy).start;
    bool is_replayed = false;
    SB_WITH_LOCK (SB_SESSION)
        is_replayed = sb_allocations_must_replay_copy(from);
    is_replayed = is_replayed && !sb_is_capturing(stream);
    sb_place place = sb_user_line(caller);
    if (!sb_is_capturing(stream))
        SB_WITH_LOCK (SB_SESSION)
            sb_note_copy(copy, place);
    SB_WITH_LOCK (SB_SESSION)
        for (size_t layer = 0; copy->WidthInBytes && layer < copy->Depth; layer++)
            for (size_t row = 0; row < copy->Height; row++)
                sb_allocations_copied(to + (layer * copy->dstHeight + row) * copy->dstPitch,
                                      is_replayed ? from + (layer * copy->srcHeight + row) * copy->srcPitch : 0,
                                      copy->WidthInBytes, stream, place);
}

static void note_fill(const CUDA_MEMSET_NODE_PARAMS *fill, CUstream stream)
{
    SB_WITH_LOCK (SB_SESSION)
        for (size_t row = 0; fill->width && row < fill->height; row++)
            sb_allocations_copied(fill->dst + row * fill->pitch, 0, fill->width * fill->elementSize, stream,
                                  (sb_place){0});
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
    SB_RELAY_BOTH(now, _ptds, (To to, From from, size_t size), COPY(real(to, from, size), default_stream, line))       \
    SB_RELAY_BOTH(later, _ptsz, (To to, From from, size_t size, CUstream stream),                                      \
                  COPY(real(to, from, size, stream), stream ?: default_stream, line))

#define FILLS(bits, Value)                                                                                             \
    SB_RELAY_BOTH(cuMemsetD##bits##_v2, _ptds, (CUdeviceptr to, Value value, size_t width),                            \
                  FILL(real(to, value, width), default_stream, 0, 1))                                                  \
    SB_RELAY_BOTH(cuMemsetD##bits##Async, _ptsz, (CUdeviceptr to, Value value, size_t width, CUstream stream),         \
                  FILL(real(to, value, width, stream), stream ?: default_stream, 0, 1))                                \
    SB_RELAY_BOTH(cuMemsetD2D##bits##_v2, _ptds,                                                                       \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height),                            \
                  FILL(real(to, pitch, value, width, height), default_stream, pitch, height))                          \
    SB_RELAY_BOTH(cuMemsetD2D##bits##Async, _ptsz,                                                                     \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height, CUstream stream),           \
                  FILL(real(to, pitch, value, width, height, stream), stream ?: default_stream, pitch, height))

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
SB_RELAY_BOTH(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *p), DESCRIBED(real(p), default_stream, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *p),
              DESCRIBED(real(p), default_stream, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *p, CUstream stream),
              DESCRIBED(real(p, stream), stream ?: default_stream, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *p), DESCRIBED(real(p), default_stream, *p))
SB_RELAY_BOTH(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *p, CUstream stream),
              DESCRIBED(real(p, stream), stream ?: default_stream, *p))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
