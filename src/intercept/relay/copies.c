// The calls that copy and fill.
#include "intercept/driver/gpu_values.h"
#include "intercept/driver/host_data.h"
#include "intercept/guard/guard.h"
#include "intercept/relay/allocations.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/real.h"
#include "intercept/relay/waits.h"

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
        SB_WITH_LOCK (SB_SESSION) {
            sb_note_copy(copy, place);
            sb_show_copy(copy, false);
        }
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

// One end of a copy or a fill, row by row.
typedef struct rows {
    uint64_t start;
    size_t width, pitch, height, layer_height, depth;
} rows;

static sb_memory_kind kind_at(uint64_t address, bool *is_pageable)
{
    sb_extent extent = {0};
    SB_WITH_LOCK (SB_SESSION)
        extent = sb_extent_at(address);
    *is_pageable |= !extent.address;
    return extent.kind;
}

static void note_pending(rows end, bool is_store, sb_place place)
{
    if (end.pitch == end.width) {
        end.width *= end.height;
        end.height = 1;
    }
    SB_WITH_LOCK (SB_SESSION)
        for (size_t layer = 0; layer < end.depth; layer++)
            for (size_t row = 0; row < end.height; row++)
                sb_allocations_will_access(end.start + (layer * end.layer_height + row) * end.pitch, end.width,
                                           is_store, place);
}

// Tells what the host has waited for by the time the call returns, and what it has not. A fill has no `from`.
static void note_order(rows to, const rows *from, bool is_blocking, CUstream stream, const void *caller)
{
    bool is_pageable = false;
    sb_memory_kind target = kind_at(to.start, &is_pageable);
    sb_memory_kind source = from ? kind_at(from->start, &is_pageable) : SB_MEMORY_DEVICE;
    bool is_shared = target >= SB_MEMORY_MANAGED || source >= SB_MEMORY_MANAGED;
    bool waits =
        is_pageable || (is_blocking && is_shared) || (target >= SB_MEMORY_PINNED && source >= SB_MEMORY_PINNED);
    if (!is_blocking && (target == SB_MEMORY_MANAGED || source == SB_MEMORY_MANAGED))
        sb_waits_note_running(stream);
    if (is_shared && !waits && !sb_is_capturing(stream)) {
        sb_place place = sb_user_line(caller);
        note_pending(to, true, place);
        if (from)
            note_pending(*from, false, place);
    }
    sb_waits_note_work(stream);
    if (waits)
        sb_waits_note_wait(stream);
}

static void note_order_of_copy(const CUDA_MEMCPY3D *copy, bool is_blocking, CUstream stream, const void *caller)
{
    size_t width = copy->WidthInBytes;
    rows to = {sb_copy_destination(copy).start, width, copy->dstPitch, copy->Height, copy->dstHeight, copy->Depth};
    rows from = {sb_copy_source(copy).start, width, copy->srcPitch, copy->Height, copy->srcHeight, copy->Depth};
    note_order(to, &from, is_blocking, stream, caller);
}

// The stream of a call that takes none, or of one that does, and whether the call blocks.
#define NOW default_stream, true
#define IN(stream) (stream) ?: default_stream, false

#define COPY(call, when, description) COPY_IN(call, when, description)
#define FILL(call, when, pitch, height) FILL_IN(call, when, pitch, height)

#define COPY_IN(call, stream, is_blocking, description)                                                                \
    SB_WITH_PAGES_OPEN;                                                                                                \
    const CUDA_MEMCPY3D copy = description;                                                                            \
    CUresult result = reaches_padding(sb_copy_destination(&copy)) || reaches_padding(sb_copy_source(&copy))            \
                          ? CUDA_ERROR_INVALID_VALUE                                                                   \
                          : (call);                                                                                    \
    if (result)                                                                                                        \
        return refuse(&copy, NULL, result, SB_CALLER);                                                                 \
    note_copy(&copy, stream, SB_CALLER);                                                                               \
    note_order_of_copy(&copy, is_blocking, stream, SB_CALLER);                                                         \
    return CUDA_SUCCESS

#define FILL_IN(call, stream, is_blocking, pitch, height)                                                              \
    SB_WITH_PAGES_OPEN;                                                                                                \
    const CUDA_MEMSET_NODE_PARAMS fill = {to, pitch, value, sizeof value, width, height};                              \
    CUresult result = reaches_padding(sb_fill_destination(&fill)) ? CUDA_ERROR_INVALID_VALUE : (call);                 \
    if (result)                                                                                                        \
        return refuse(NULL, &fill, result, SB_CALLER);                                                                 \
    note_fill(&fill, stream);                                                                                          \
    note_order((rows){to, width * sizeof value, pitch, height, 0, 1}, NULL, is_blocking, stream, SB_CALLER);           \
    return CUDA_SUCCESS

#define LINE(to_place, from_place)                                                                                     \
    sb_line_as_volume(CU_MEMORYTYPE_##to_place, (uint64_t)to, CU_MEMORYTYPE_##from_place, (uint64_t)from, size)

// A call and its asynchronous form, each for both kinds of default stream.
#define COPIES(now, later, To, From, line)                                                                             \
    SB_RELAY_BOTH(now, _ptds, (To to, From from, size_t size), COPY(real(to, from, size), NOW, line))                  \
    SB_RELAY_BOTH(later, _ptsz, (To to, From from, size_t size, CUstream stream),                                      \
                  COPY(real(to, from, size, stream), IN(stream), line))

#define FILLS(bits, Value)                                                                                             \
    SB_RELAY_BOTH(cuMemsetD##bits##_v2, _ptds, (CUdeviceptr to, Value value, size_t width),                            \
                  FILL(real(to, value, width), NOW, 0, 1))                                                             \
    SB_RELAY_BOTH(cuMemsetD##bits##Async, _ptsz, (CUdeviceptr to, Value value, size_t width, CUstream stream),         \
                  FILL(real(to, value, width, stream), IN(stream), 0, 1))                                              \
    SB_RELAY_BOTH(cuMemsetD2D##bits##_v2, _ptds,                                                                       \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height),                            \
                  FILL(real(to, pitch, value, width, height), NOW, pitch, height))                                     \
    SB_RELAY_BOTH(cuMemsetD2D##bits##Async, _ptsz,                                                                     \
                  (CUdeviceptr to, size_t pitch, Value value, size_t width, size_t height, CUstream stream),           \
                  FILL(real(to, pitch, value, width, height, stream), IN(stream), pitch, height))

#define DESCRIBED(call, when, description)                                                                             \
    SB_REQUIRE(p, INVALID_VALUE);                                                                                      \
    COPY_IN(call, when, description)

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void *, LINE(DEVICE, HOST))
COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void *, CUdeviceptr, LINE(HOST, DEVICE))
COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr, LINE(DEVICE, DEVICE))
COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr, LINE(UNIFIED, UNIFIED))
FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned)
SB_RELAY_BOTH(cuMemcpy2D_v2, _ptds, (const CUDA_MEMCPY2D *p), DESCRIBED(real(p), NOW, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DUnaligned_v2, _ptds, (const CUDA_MEMCPY2D *p), DESCRIBED(real(p), NOW, sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy2DAsync_v2, _ptsz, (const CUDA_MEMCPY2D *p, CUstream stream),
              DESCRIBED(real(p, stream), IN(stream), sb_plane_as_volume(p)))
SB_RELAY_BOTH(cuMemcpy3D_v2, _ptds, (const CUDA_MEMCPY3D *p), DESCRIBED(real(p), NOW, *p))
SB_RELAY_BOTH(cuMemcpy3DAsync_v2, _ptsz, (const CUDA_MEMCPY3D *p, CUstream stream),
              DESCRIBED(real(p, stream), IN(stream), *p))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
