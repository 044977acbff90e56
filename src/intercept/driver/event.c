// Events, which order streams both inside and outside a stream capture.
#include "intercept/driver/stream.h"

static void release_event(void *object)
{
    CUevent event = object;
    sb_timeline_release(event->timeline);
    sb_handles_clear(&event->dependencies);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    SB_ENTER(SB_CONTEXT);
    SB_REQUIRE(phEvent && Flags < 2 * CU_EVENT_INTERPROCESS, INVALID_VALUE);
    *phEvent = sb_handle_new(sizeof **phEvent, (sb_handle){SB_HANDLE_EVENT, sb_current_context(), release_event});
    SB_REQUIRE(*phEvent, OUT_OF_MEMORY);
    (*phEvent)->flags = Flags;
    (*phEvent)->timeline = sb_timeline_take();
    return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned int flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EVENT, hEvent), INVALID_HANDLE);
    if (!hStream->origin || flags & CU_EVENT_RECORD_EXTERNAL)
        return sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = hEvent});
    hEvent->capture = hStream->origin->capture.id;
    hEvent->dependencies.count = 0;
    return sb_handles_merge(&hEvent->dependencies, hStream->dependencies.items, hStream->dependencies.count);
}

// The stream that began the capture in which the event was last recorded, while that capture lasts; else NULL.
static CUstream origin_of(CUevent event)
{
    if (event->capture)
        SB_EACH_HANDLE (CUstream, stream, SB_HANDLE_STREAM)
            if (stream->origin == stream && stream->capture.id == event->capture)
                return stream;
    return NULL;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EVENT, hEvent), INVALID_HANDLE);
    CUstream origin = origin_of(hEvent);
    if (Flags & CU_EVENT_WAIT_EXTERNAL || (!origin && !hStream->origin))
        return sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .event = hEvent});
    if (!origin)
        return hEvent->recorded ? sb_capture_invalidate(hStream, CUDA_ERROR_STREAM_CAPTURE_ISOLATION) : CUDA_SUCCESS;
    if (hStream == hStream->handle.context->legacy)
        return sb_capture_invalidate(origin, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    if (hStream->origin && hStream->origin != origin)
        return sb_capture_invalidate(hStream, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    if (!hStream->origin)
        hStream->dependencies.count = 0;
    hStream->origin = origin;
    return sb_handles_merge(&hStream->dependencies, hEvent->dependencies.items, hEvent->dependencies.count);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EVENT, hEvent), INVALID_HANDLE);
    CUstream origin = origin_of(hEvent);
    if (origin)
        return sb_capture_invalidate(origin, CUDA_ERROR_CAPTURED_EVENT);
    if (hEvent->recorded)
        sb_order_timelines(hEvent->timeline, SB_HOST_TIMELINE);
    return hEvent->handle.context->sticky_error;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_CONTEXT, hCtx), INVALID_CONTEXT);
    sb_timeline all = sb_timeline_take();
    sb_order_after_context(hCtx, all);
    CUresult result = sb_perform(&(sb_work){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .event = hEvent}, hCtx, all);
    sb_timeline_release(all);
    return result;
}

// All later work follows the event, just as if the host had waited for it.
CUresult cuCtxWaitEvent(CUcontext hCtx, CUevent hEvent)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_CONTEXT, hCtx), INVALID_CONTEXT);
    return cuEventSynchronize(hEvent);
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(cuEventQuery(hStart));
    SB_TRY(cuEventQuery(hEnd));
    SB_REQUIRE(hStart->recorded && hEnd->recorded && !((hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING),
               INVALID_HANDLE);
    return SB_GIVE(pMilliseconds, (float)(hEnd->milliseconds - hStart->milliseconds));
}
