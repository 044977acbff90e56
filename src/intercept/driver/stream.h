// Streams. Work runs as soon as it is submitted, so a stream only tells the session what order CUDA guarantees, or
// records a capture.
#pragma once

#include "intercept/driver/graph.h"

typedef struct sb_stream_capture {
    CUgraph graph;
    unsigned long long id;
    CUstreamCaptureMode mode;
    const sb_host_thread *thread;
    bool invalid;
} sb_stream_capture;

struct CUstream_st {
    sb_handle handle;
    sb_timeline timeline;
    unsigned long long id;
    unsigned flags;
    int priority;
    unsigned long long owner;  // the thread whose default stream it is, or 0
    CUstreamAttrValue window;  // the access policy, which changes only speed
    CUstream origin;           // the stream that began the capture that this one is in, or NULL
    sb_handles dependencies;   // the nodes that its next captured work will follow
    sb_stream_capture capture; // of an origin
};

// Replaces a default stream's handle with the stream, or validates any other. Returns the context's sticky error.
CUresult sb_stream_resolve(CUstream *stream);

// Performs the work, or adds it to the stream's capture. Takes any handle.
CUresult sb_stream_submit(CUstream stream, const sb_work *work);

// Orders a timeline after every stream of a context. For the host's, that is a wait for the whole device.
void sb_order_after_context(CUcontext context, sb_timeline timeline);

// Invalidates the stream's capture, and returns `error`.
CUresult sb_capture_invalidate(CUstream stream, CUresult error);

// Fails if an active capture's mode forbids this thread to make an unsafe call, such as cuMemAlloc.
CUresult sb_capture_forbid_unsafe(void);
