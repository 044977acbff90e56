// Beginning and ending a stream capture, and events, which join streams both in and out of one.
#include "intercept/driver/stream.h"

CUresult cuStreamBeginCaptureToGraph(CUstream hStream, CUgraph hGraph, const CUgraphNode *dependencies,
                                     const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                     CUstreamCaptureMode mode)
{
    (void)dependencyData; // a full dependency is stronger than any that this asks for
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(sb_handle_find(SB_HANDLE_GRAPH, hGraph) && mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    SB_REQUIRE(dependencies || !numDependencies, INVALID_VALUE);
    SB_REQUIRE(hStream != hStream->handle.context->legacy, STREAM_CAPTURE_UNSUPPORTED);
    SB_REQUIRE(!hStream->origin, ILLEGAL_STATE);
    hStream->tips.count = 0;
    SB_TRY(sb_handles_merge(&hStream->tips, dependencies, numDependencies));
    hStream->origin = hStream;
    hStream->capture = (sb_stream_capture){hGraph, ++sb_the_driver.last_id, mode, &sb_this_thread};
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    CUgraph graph;
    SB_TRY(cuGraphCreate(&graph, 0));
    CUresult result = cuStreamBeginCaptureToGraph(hStream, graph, NULL, NULL, 0, mode);
    if (result)
        cuGraphDestroy(graph);
    return result;
}

static bool has_rejoined(CUstream stream)
{
    const sb_handles *joined = &stream->origin->tips;
    for (size_t index = 0; index < stream->tips.count; index++) {
        CUgraphNode tip = sb_handle_find(SB_HANDLE_NODE, stream->tips.items[index]);
        if (tip && !tip->after.count && sb_handles_index(joined, tip) == joined->count)
            return false;
    }
    return true;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(hStream->origin, ILLEGAL_STATE);
    SB_REQUIRE(hStream->origin == hStream, STREAM_CAPTURE_UNMATCHED);
    sb_stream_capture *capture = &hStream->capture;
    SB_REQUIRE(capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->thread == &sb_this_thread,
               STREAM_CAPTURE_WRONG_THREAD);
    CUresult result = capture->invalid ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    SB_EACH_HANDLE (CUstream, stream, SB_HANDLE_STREAM) {
        if (stream->origin != hStream)
            continue;
        if (!result && !has_rejoined(stream))
            result = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
        stream->origin = NULL;
    }
    if (result)
        cuGraphDestroy(capture->graph);
    SB_ANSWER(phGraph, result ? NULL : capture->graph);
    return result;
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out, cuuint64_t *id_out,
                                CUgraph *graph_out, const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    static const CUgraphEdgeData plain_edges[1024];
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    if (!hStream->origin)
        return SB_GIVE(captureStatus_out, CU_STREAM_CAPTURE_STATUS_NONE);
    SB_REQUIRE(!edgeData_out || hStream->tips.count <= SB_COUNT(plain_edges), OUT_OF_MEMORY);
    const sb_stream_capture *capture = &hStream->origin->capture;
    SB_ANSWER(id_out, capture->id);
    SB_ANSWER(graph_out, capture->graph);
    SB_ANSWER(dependencies_out, (const CUgraphNode *)hStream->tips.items);
    SB_ANSWER(edgeData_out, plain_edges);
    SB_ANSWER(numDependencies_out, hStream->tips.count);
    return SB_GIVE(captureStatus_out,
                   capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    return cuStreamGetCaptureInfo(hStream, captureStatus, NULL, NULL, NULL, NULL, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream hStream, CUgraphNode *dependencies,
                                           const CUgraphEdgeData *dependencyData, size_t numDependencies,
                                           unsigned int flags)
{
    (void)dependencyData;
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(hStream->origin, ILLEGAL_STATE);
    SB_REQUIRE(dependencies || !numDependencies, INVALID_VALUE);
    if (flags & CU_STREAM_SET_CAPTURE_DEPENDENCIES)
        hStream->tips.count = 0;
    return sb_handles_merge(&hStream->tips, dependencies, numDependencies);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    SB_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode before = sb_this_thread.capture_mode;
    sb_this_thread.capture_mode = *mode;
    return SB_GIVE(mode, before);
}

static void release_event(void *object)
{
    CUevent event = object;
    sb_timeline_release(event->timeline);
    sb_handles_clear(&event->tips);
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

CUresult cuEventDestroy(CUevent hEvent)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_EVENT, hEvent), INVALID_HANDLE);
    sb_handle_delete(hEvent);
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
    hEvent->tips.count = 0;
    return sb_handles_merge(&hEvent->tips, hStream->tips.items, hStream->tips.count);
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return cuEventRecordWithFlags(hEvent, hStream, 0);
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
        hStream->tips.count = 0;
    hStream->origin = origin;
    return sb_handles_merge(&hStream->tips, hEvent->tips.items, hEvent->tips.count);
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
    return hEvent->handle.context->fault;
}

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_CONTEXT, hCtx), INVALID_CONTEXT);
    sb_timeline all = sb_timeline_take();
    sb_follow_context(hCtx, all);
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

CUresult cuEventQuery(CUevent hEvent)
{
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
