#include "intercept/relay/waits.h"

#include "base/map.h"
#include "intercept/driver/state.h"
#include "intercept/guard/guard.h"
#include "intercept/relay/failures.h"
#include "intercept/relay/real.h"

#include <stdatomic.h>

#define SEVERAL_STREAMS ((CUstream)UINTPTR_MAX)

static atomic_bool has_pending;  // work that the host may not have waited for
static _Atomic CUstream running; // where the card may be at work, or NULL

static sb_arena arena;
static sb_map timelines; // by the handle of a stream or an event
static sb_timeline last_timeline = SB_CARD_TIMELINE;

// From now on, a wait for this handle counts for all the work so far.
static void catch_up(void *handle)
{
    sb_timeline *timeline = SB_RECORD(&arena, &timelines, handle, sb_timeline);
    *timeline = *timeline ? *timeline : ++last_timeline;
    sb_session_order(sb_the_driver.session, SB_CARD_TIMELINE, *timeline);
}

static void wait_for(void *handle)
{
    if (!has_pending)
        return;
    SB_WITH_LOCK (SB_SESSION) {
        const sb_timeline *timeline = SB_FIND(&timelines, handle, sb_timeline);
        if (handle == CU_STREAM_LEGACY || timeline)
            sb_session_order(sb_the_driver.session, handle == CU_STREAM_LEGACY ? SB_CARD_TIMELINE : *timeline,
                             SB_HOST_TIMELINE);
        has_pending = handle != CU_STREAM_LEGACY;
    }
}

static void note_use(void *handle)
{
    sb_error error;
    if (has_pending)
        SB_WITH_LOCK (SB_SESSION)
            if (sb_protect(catch_up, handle, &error))
                wait_for(CU_STREAM_LEGACY);
}

void sb_waits_note_work(CUstream stream)
{
    has_pending = true;
    note_use(stream);
}

void sb_waits_note_running(CUstream stream)
{
    CUstream other = NULL;
    // Each thread has a per-thread stream of its own, under the one handle.
    if (stream == CU_STREAM_PER_THREAD ||
        (!atomic_compare_exchange_strong(&running, &other, stream) && other != stream))
        running = SEVERAL_STREAMS;
}

void sb_waits_note_idle(CUstream stream)
{
    atomic_compare_exchange_strong(&running, &stream, NULL);
}

void sb_waits_note_wait(CUstream stream)
{
    wait_for(stream);
}

void sb_waits_note_unknown(void)
{
    running = SEVERAL_STREAMS;
    wait_for(CU_STREAM_LEGACY);
    if (sb_guard_is_closed())
        SB_WITH_LOCK (SB_SESSION)
            continue; // leaving the lock protects only what the card cannot be using
}

bool sb_device_may_be_running(void)
{
    return running;
}

static CUresult waited(CUresult result, void *handle)
{
    if (result != CUDA_ERROR_NOT_READY)
        wait_for(handle);
    return sb_note_result(result);
}

// Work that another thread starts meanwhile sets `running` again.
#define WAIT_FOR_ALL(call)                                                                                             \
    SB_WITH_PAGES_OPEN;                                                                                                \
    running = NULL;                                                                                                    \
    return waited(call, CU_STREAM_LEGACY)

static CUresult used(CUresult result, CUstream stream, CUevent event)
{
    note_use(stream);
    if (event)
        note_use(event);
    return result;
}

#define PREFETCH(call)                                                                                                 \
    SB_WITH_PAGES_OPEN;                                                                                                \
    sb_waits_note_running(stream ?: default_stream);                                                                   \
    return used(call, stream ?: default_stream, NULL)

#undef cuEventElapsedTime
#undef cuMemPrefetchAsync
#undef cuMemAdvise

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
SB_RELAY(cuCtxSynchronize, (void), WAIT_FOR_ALL(real()))
SB_RELAY(cuCtxSynchronize_v2, (CUcontext ctx), WAIT_FOR_ALL(real(ctx)))
SB_RELAY(cuEventSynchronize, (CUevent event), return waited(real(event), event))
SB_RELAY(cuEventQuery, (CUevent event), return waited(real(event), event))
SB_RELAY(cuEventElapsedTime, (float *time, CUevent start, CUevent end), return waited(real(time, start, end), end))
SB_RELAY(cuEventElapsedTime_v2, (float *time, CUevent start, CUevent end), return waited(real(time, start, end), end))
SB_RELAY_BOTH(cuStreamSynchronize, _ptsz, (CUstream stream), return waited(real(stream), stream ?: default_stream))
SB_RELAY_BOTH(cuStreamQuery, _ptsz, (CUstream stream), return waited(real(stream), stream ?: default_stream))
SB_RELAY_BOTH(cuEventRecord, _ptsz, (CUevent event, CUstream stream),
              return used(real(event, stream), stream ?: default_stream, event))
SB_RELAY_BOTH(cuEventRecordWithFlags, _ptsz, (CUevent event, CUstream stream, unsigned flags),
              return used(real(event, stream, flags), stream ?: default_stream, event))
SB_RELAY_BOTH(cuStreamWaitEvent, _ptsz, (CUstream stream, CUevent event, unsigned flags),
              return used(real(stream, event, flags), stream ?: default_stream, NULL))
SB_RELAY_BOTH(cuMemPrefetchAsync, _ptsz, (CUdeviceptr address, size_t size, CUdevice to, CUstream stream),
              PREFETCH(real(address, size, to, stream)))
SB_RELAY_BOTH(cuMemPrefetchAsync_v2, _ptsz,
              (CUdeviceptr address, size_t size, CUmemLocation to, unsigned flags, CUstream stream),
              PREFETCH(real(address, size, to, flags, stream)))
SB_RELAY_BOTH(cuStreamAttachMemAsync, _ptsz, (CUstream stream, CUdeviceptr address, size_t size, unsigned flags),
              PREFETCH(real(stream, address, size, flags)))
SB_RELAY(cuMemAdvise, (CUdeviceptr address, size_t size, CUmem_advise advice, CUdevice to), SB_WITH_PAGES_OPEN;
         return real(address, size, advice, to))
SB_RELAY(cuMemAdvise_v2, (CUdeviceptr address, size_t size, CUmem_advise advice, CUmemLocation to), SB_WITH_PAGES_OPEN;
         return real(address, size, advice, to))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
