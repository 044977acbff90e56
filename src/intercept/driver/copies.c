// The calls that put copies and fills into a stream.
#include "intercept/driver/stream.h"
#include "intercept/driver/transfer.h"

// Which of a copy's or a fill's work the host waits for, by "API synchronization behavior" in CUDA's manual.
typedef enum waiting { FOR_NOTHING, FOR_EARLIER_WORK, FOR_ALL } waiting;

static waiting wait_of_copy(const CUDA_MEMCPY3D *copy, bool blocking)
{
    sb_residence to = sb_residence_of(sb_copy_destination(copy)), from = sb_residence_of(sb_copy_source(copy));
    if (!blocking)
        return to == SB_PAGEABLE || (to == SB_PINNED && from <= SB_PINNED) ? FOR_ALL : FOR_NOTHING;
    if (to != SB_ON_DEVICE)
        return FOR_ALL;
    // Pageable memory is only staged by the time the call returns.
    return from == SB_ON_DEVICE ? FOR_NOTHING : from == SB_PAGEABLE ? FOR_EARLIER_WORK : FOR_ALL;
}

static CUresult submit_and_wait(CUstream stream, const sb_work *work, waiting wait)
{
    SB_TRY(sb_stream_resolve(&stream));
    if (wait == FOR_EARLIER_WORK && !stream->origin)
        SB_TRY(cuStreamSynchronize(stream));
    SB_TRY(sb_stream_submit(stream, work));
    if (wait == FOR_ALL && !stream->origin)
        sb_order_timelines(stream->timeline, SB_HOST_TIMELINE);
    return CUDA_SUCCESS;
}

static CUresult submit_copy(const CUDA_MEMCPY3D *copy, CUstream stream, bool blocking)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_REQUIRE(copy, INVALID_VALUE);
    sb_work work = {CU_GRAPH_NODE_TYPE_MEMCPY, .copy = *copy};
    return sb_refuse_copy(copy, sb_this_thread.place, submit_and_wait(stream, &work, wait_of_copy(copy, blocking)));
}

static CUresult submit_fill(CUDA_MEMSET_NODE_PARAMS fill, CUstream stream, bool blocking)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    sb_work work = {CU_GRAPH_NODE_TYPE_MEMSET, .fill = fill};
    sb_residence target = sb_residence_of(sb_fill_destination(&fill));
    waiting wait = blocking && target != SB_ON_DEVICE ? FOR_ALL : FOR_NOTHING;
    return sb_refuse_fill(&fill, sb_this_thread.place, submit_and_wait(stream, &work, wait));
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *pCopy)
{
    return submit_copy(pCopy, NULL, true);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    return submit_copy(pCopy, hStream, false);
}

static CUresult copy_plane(const CUDA_MEMCPY2D *plane, CUstream stream, bool blocking)
{
    SB_REQUIRE(plane, INVALID_VALUE);
    CUDA_MEMCPY3D copy = sb_plane_as_volume(plane);
    return submit_copy(&copy, stream, blocking);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy)
{
    return copy_plane(pCopy, NULL, true);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    return copy_plane(pCopy, hStream, false);
}

static CUresult copy_line(CUmemorytype to_type, uint64_t to, CUmemorytype from_type, uint64_t from, size_t size,
                          CUstream stream, bool blocking)
{
    CUDA_MEMCPY3D copy = sb_line_as_volume(to_type, to, from_type, from, size);
    return submit_copy(&copy, stream, blocking);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#define COPIES(blocking, asynchronous, to_place, to_type, from_place, from_type)                                       \
    CUresult blocking(to_type to, from_type from, size_t size)                                                         \
    {                                                                                                                  \
        return copy_line(CU_MEMORYTYPE_##to_place, (uint64_t)to, CU_MEMORYTYPE_##from_place, (uint64_t)from, size,     \
                         NULL, true);                                                                                  \
    }                                                                                                                  \
    CUresult asynchronous(to_type to, from_type from, size_t size, CUstream stream)                                    \
    {                                                                                                                  \
        return copy_line(CU_MEMORYTYPE_##to_place, (uint64_t)to, CU_MEMORYTYPE_##from_place, (uint64_t)from, size,     \
                         stream, false);                                                                               \
    }

COPIES(cuMemcpy, cuMemcpyAsync, UNIFIED, CUdeviceptr, UNIFIED, CUdeviceptr)
COPIES(cuMemcpyHtoD, cuMemcpyHtoDAsync, DEVICE, CUdeviceptr, HOST, const void *)
COPIES(cuMemcpyDtoH, cuMemcpyDtoHAsync, HOST, void *, DEVICE, CUdeviceptr)
COPIES(cuMemcpyDtoD, cuMemcpyDtoDAsync, DEVICE, CUdeviceptr, DEVICE, CUdeviceptr)

#define FILLS(bits, type)                                                                                              \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height,           \
                                      CUstream stream)                                                                 \
    {                                                                                                                  \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}, stream, false);   \
    }                                                                                                                  \
    CUresult cuMemsetD2D##bits##_v2(CUdeviceptr to, size_t pitch, type value, size_t width, size_t height)             \
    {                                                                                                                  \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, value, sizeof value, width, height}, NULL, true);      \
    }                                                                                                                  \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, type value, size_t count, CUstream stream)                         \
    {                                                                                                                  \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, stream, false);            \
    }                                                                                                                  \
    CUresult cuMemsetD##bits##_v2(CUdeviceptr to, type value, size_t count)                                            \
    {                                                                                                                  \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, 0, value, sizeof value, count, 1}, NULL, true);               \
    }

FILLS(8, unsigned char)
FILLS(16, unsigned short)
FILLS(32, unsigned int)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
