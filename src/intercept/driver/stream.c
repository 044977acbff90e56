#include "intercept/driver/stream.h"

#include <pthread.h>

enum { HIGHEST_PRIORITY = -5 };

static bool is_legacy(CUstream stream)
{
    return stream->handle.context->legacy == stream;
}

static bool waits_for_legacy(CUstream stream, CUcontext context)
{
    return stream->handle.context == context && !(stream->flags & CU_STREAM_NON_BLOCKING) && !is_legacy(stream);
}

static void release_stream(void *object)
{
    CUstream stream = object;
    CUcontext context = stream->handle.context;
    SB_EACH_HANDLE (CUstream, other, SB_HANDLE_STREAM)
        if (other->origin == stream)
            other->origin = NULL;
    if (is_legacy(stream))
        context->legacy = NULL;
    else if (waits_for_legacy(stream, context))
        sb_order_timelines(stream->timeline, SB_RETIRED_BLOCKING_TIMELINE);
    sb_order_timelines(stream->timeline, SB_RETIRED_TIMELINE);
    sb_timeline_release(stream->timeline);
    sb_handles_clear(&stream->dependencies);
}

static CUresult make_stream(CUstream *stream)
{
    *stream = sb_handle_new(sizeof **stream, (sb_handle){SB_HANDLE_STREAM, sb_current_context(), release_stream});
    SB_REQUIRE(*stream, OUT_OF_MEMORY);
    (*stream)->timeline = sb_timeline_take();
    (*stream)->id = ++sb_the_driver.last_id;
    return CUDA_SUCCESS;
}

static CUresult need_legacy(void)
{
    CUcontext context = sb_current_context();
    return context->legacy ? CUDA_SUCCESS : make_stream(&context->legacy);
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned int flags, int priority)
{
    SB_ENTER(SB_CONTEXT);
    SB_REQUIRE(phStream && flags <= CU_STREAM_NON_BLOCKING, INVALID_VALUE);
    SB_TRY(need_legacy());
    SB_TRY(make_stream(phStream));
    (*phStream)->flags = flags;
    (*phStream)->priority = priority > 0 ? 0 : priority < HIGHEST_PRIORITY ? HIGHEST_PRIORITY : priority;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    SB_ENTER(SB_CONTEXT);
    SB_ANSWER(leastPriority, 0);
    SB_ANSWER(greatestPriority, HIGHEST_PRIORITY);
    return CUDA_SUCCESS;
}

static void end_thread(void *thread)
{
    (void)thread;
    SB_WITH_LOCK (SB_INITIALIZED)
        for (CUstream stream = sb_handle_first(SB_HANDLE_STREAM), next; stream; stream = next) {
            next = stream->handle.hh.next;
            if (stream->owner == sb_this_thread.id)
                sb_handle_delete(stream);
        }
}

// Also arranges for the thread's default streams to be destroyed when it exits.
static unsigned long long thread_id(void)
{
    static pthread_key_t ending;
    static bool has_key;
    if (!sb_this_thread.id) {
        sb_this_thread.id = ++sb_the_driver.last_id;
        has_key = has_key || pthread_key_create(&ending, end_thread) == 0;
        if (has_key)
            pthread_setspecific(ending, &sb_this_thread);
    }
    return sb_this_thread.id;
}

static CUresult resolve_default(CUstream *stream)
{
    SB_ENTER(SB_CONTEXT);
    SB_TRY(need_legacy());
    if (*stream == CU_STREAM_LEGACY || (!*stream && !sb_this_thread.per_thread_stream))
        return SB_GIVE(stream, sb_current_context()->legacy);
    SB_EACH_HANDLE (CUstream, own, SB_HANDLE_STREAM)
        if (own->owner == thread_id() && own->handle.context == sb_current_context())
            return SB_GIVE(stream, own);
    SB_TRY(make_stream(stream));
    (*stream)->owner = thread_id();
    return CUDA_SUCCESS;
}

CUresult sb_stream_resolve(CUstream *stream)
{
    if (!*stream || *stream == CU_STREAM_LEGACY || *stream == CU_STREAM_PER_THREAD)
        return resolve_default(stream);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_STREAM, *stream), INVALID_HANDLE);
    return (*stream)->handle.context->sticky_error;
}

CUresult sb_capture_invalidate(CUstream stream, CUresult error)
{
    stream->origin->capture.invalid = true;
    return error;
}

CUresult sb_capture_forbid_unsafe(void)
{
    const sb_host_thread *thread = &sb_this_thread;
    SB_EACH_HANDLE (CUstream, stream, SB_HANDLE_STREAM) {
        CUstreamCaptureMode mode =
            stream->capture.mode > thread->capture_mode ? stream->capture.mode : thread->capture_mode;
        if (stream->origin == stream &&
            (mode == CU_STREAM_CAPTURE_MODE_GLOBAL ||
             (mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL && stream->capture.thread == thread)))
            return sb_capture_invalidate(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    }
    return CUDA_SUCCESS;
}

// The legacy stream waits for every blocking stream, and they for it.
static CUresult order_implicitly(CUstream stream)
{
    CUcontext context = stream->handle.context;
    if (waits_for_legacy(stream, context))
        sb_order_timelines(context->legacy->timeline, stream->timeline);
    if (!is_legacy(stream))
        return CUDA_SUCCESS;
    sb_order_timelines(SB_RETIRED_BLOCKING_TIMELINE, stream->timeline);
    SB_EACH_HANDLE (CUstream, other, SB_HANDLE_STREAM) {
        if (!waits_for_legacy(other, context))
            continue;
        if (other->origin)
            return sb_capture_invalidate(other, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
        sb_order_timelines(other->timeline, stream->timeline);
    }
    return CUDA_SUCCESS;
}

static CUresult capture(CUstream stream, const sb_work *work)
{
    SB_REQUIRE(!stream->origin->capture.invalid, STREAM_CAPTURE_INVALIDATED);
    CUgraphNode node;
    SB_TRY(sb_graph_add(&node, stream->origin->capture.graph, stream->dependencies.items, stream->dependencies.count,
                        work));
    stream->dependencies.count = 0;
    return sb_handles_add(&stream->dependencies, node);
}

CUresult sb_stream_submit(CUstream stream, const sb_work *work)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_stream_resolve(&stream));
    if (stream->origin)
        return capture(stream, work);
    SB_TRY(order_implicitly(stream));
    sb_receive_signals();
    sb_work kept;
    SB_TRY(sb_work_keep(&kept, work));
    CUresult result = sb_perform(&kept, stream->handle.context, stream->timeline);
    sb_work_release(&kept);
    return result;
}

void sb_order_after_context(CUcontext context, sb_timeline timeline)
{
    SB_EACH_HANDLE (CUstream, stream, SB_HANDLE_STREAM)
        if (stream->handle.context == context)
            sb_order_timelines(stream->timeline, timeline);
    sb_order_timelines(SB_RETIRED_TIMELINE, timeline);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    if (hStream->origin)
        return sb_capture_invalidate(hStream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    if (is_legacy(hStream))
        SB_TRY(order_implicitly(hStream));
    sb_order_timelines(hStream->timeline, SB_HOST_TIMELINE);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned int *flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    return SB_GIVE(flags, hStream->flags);
}

CUresult cuStreamGetPriority(CUstream hStream, int *priority)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    return SB_GIVE(priority, hStream->priority);
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    return SB_GIVE(streamId, hStream->id);
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_stream_resolve(&hStream));
    return SB_GIVE(pctx, hStream->handle.context);
}

CUresult cuStreamGetCtx_v2(CUstream hStream, CUcontext *pCtx, CUgreenCtx *pGreenCtx)
{
    SB_ANSWER(pGreenCtx, NULL);
    return cuStreamGetCtx(hStream, pCtx);
}

CUresult cuStreamGetDevice(CUstream hStream, CUdevice *device)
{
    CUcontext context;
    SB_TRY(cuStreamGetCtx(hStream, &context));
    return SB_GIVE(device, 0);
}

CUresult cuStreamSetAttribute(CUstream hStream, CUstreamAttrID attr, const CUstreamAttrValue *value)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(value, INVALID_VALUE);
    if (attr != CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW)
        return samebits_refuse_call("a stream attribute other than the access policy window");
    hStream->window = *value;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetAttribute(CUstream hStream, CUstreamAttrID attr, CUstreamAttrValue *value_out)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_stream_resolve(&hStream));
    if (attr != CU_STREAM_ATTRIBUTE_ACCESS_POLICY_WINDOW)
        return samebits_refuse_call("a stream attribute other than the access policy window");
    return SB_GIVE(value_out, hStream->window);
}
