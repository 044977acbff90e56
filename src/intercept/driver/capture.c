// Stream capture, which records the work of streams into a graph.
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
    hStream->dependencies.count = 0;
    SB_TRY(sb_handles_merge(&hStream->dependencies, dependencies, numDependencies));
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
    const sb_handles *joined = &stream->origin->dependencies;
    for (size_t index = 0; index < stream->dependencies.count; index++) {
        CUgraphNode last = sb_handle_find(SB_HANDLE_NODE, stream->dependencies.items[index]);
        if (last && !last->after.count && sb_handles_index(joined, last) == joined->count)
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
    SB_REQUIRE(!edgeData_out || hStream->dependencies.count <= SB_COUNT(plain_edges), OUT_OF_MEMORY);
    const sb_stream_capture *capture = &hStream->origin->capture;
    SB_ANSWER(id_out, capture->id);
    SB_ANSWER(graph_out, capture->graph);
    SB_ANSWER(dependencies_out, (const CUgraphNode *)hStream->dependencies.items);
    SB_ANSWER(edgeData_out, plain_edges);
    SB_ANSWER(numDependencies_out, hStream->dependencies.count);
    return SB_GIVE(captureStatus_out,
                   capture->invalid ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE);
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
        hStream->dependencies.count = 0;
    return sb_handles_merge(&hStream->dependencies, dependencies, numDependencies);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    SB_REQUIRE(mode && *mode <= CU_STREAM_CAPTURE_MODE_RELAXED, INVALID_VALUE);
    CUstreamCaptureMode before = sb_this_thread.capture_mode;
    sb_this_thread.capture_mode = *mode;
    return SB_GIVE(mode, before);
}
