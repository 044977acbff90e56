// The one device, its contexts, and each thread's stack of them.
#include "base/bits.h"
#include "engine/memory.h"
#include "intercept/driver/block.h"
#include "intercept/driver/stream.h"

#include <stdio.h>

static const char bus_id[] = "0000:01:00.0";

static CUcontext primary;
static unsigned primary_retains;
static bool primary_is_active;

static CUresult check_device(CUdevice device)
{
    SB_ENTER(SB_INITIALIZED);
    return device == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

static void initialize(CUcontext context)
{
    *context = (struct CUctx_st){context->handle, ++sb_the_driver.last_id, context->flags,
                                 .limits = {[CU_LIMIT_STACK_SIZE] = 1024,
                                            [CU_LIMIT_PRINTF_FIFO_SIZE] = 8650752,
                                            [CU_LIMIT_MALLOC_HEAP_SIZE] = SB_DEFAULT_HEAP_BYTES,
                                            [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
                                            [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64}};
}

static void destroy_contents(void *context)
{
    sb_order_after_context(context, SB_HOST_TIMELINE);
    sb_session_review(sb_the_driver.session);
    sb_handle_delete_all(context);
    sb_note_context_end();
    if (((CUcontext)context)->has_heap)
        sb_session_empty_heap(sb_the_driver.session, sb_this_thread.place);
    initialize(context);
}

static CUresult make_context(CUcontext *context)
{
    *context = sb_handle_new(sizeof **context, (sb_handle){SB_HANDLE_CONTEXT, NULL, destroy_contents});
    SB_REQUIRE(*context, OUT_OF_MEMORY);
    initialize(*context);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned int Flags)
{
    SB_ENTER(SB_SESSION);
    SB_REQUIRE(!Flags, INVALID_VALUE);
    if (!primary)
        SB_TRY(make_context(&primary));
    sb_the_driver.initialized = true;
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    return SB_GIVE(driverVersion, CUDA_VERSION);
}

CUresult cuDeviceGetCount(int *count)
{
    SB_TRY(check_device(0));
    return SB_GIVE(count, 1);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    SB_TRY(check_device(ordinal));
    return SB_GIVE(device, 0);
}

static CUresult give_text(char *out, int size, const char *text)
{
    SB_REQUIRE(out && size > 0, INVALID_VALUE);
    (void)snprintf(out, (size_t)size, "%s", text);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    return check_device(dev) ?: give_text(name, len, sb_the_driver.card.name);
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    return check_device(dev) ?: give_text(pciBusId, len, bus_id);
}

CUresult cuDeviceGetByPCIBusId(CUdevice *dev, const char *pciBusId)
{
    SB_REQUIRE(pciBusId, INVALID_VALUE);
    return cuDeviceGet(dev, strcmp(pciBusId, bus_id) != 0);
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    SB_TRY(check_device(dev));
    return SB_GIVE(uuid, (CUuuid){"samebits"});
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    SB_TRY(check_device(dev));
    return SB_GIVE(bytes, (size_t)sb_the_driver.card.memory_mib << 20);
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    SB_TRY(check_device(dev));
    SB_REQUIRE(pi && sb_card_attribute(&sb_the_driver.card, (int)attrib, pi), INVALID_VALUE);
    return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapability(int *major, int *minor, CUdevice dev)
{
    SB_TRY(cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, dev));
    return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, dev);
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    SB_TRY(check_device(dev | peerDev));
    return SB_GIVE(canAccessPeer, 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(check_device(dev));
    SB_TRY(SB_GIVE(pctx, primary));
    primary_retains++;
    primary_is_active = true;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(check_device(dev));
    destroy_contents(primary);
    primary_is_active = false;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(check_device(dev));
    SB_REQUIRE(primary_retains, INVALID_CONTEXT);
    return --primary_retains ? CUDA_SUCCESS : cuDevicePrimaryCtxReset(dev);
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned int flags)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(check_device(dev));
    SB_REQUIRE(flags <= CU_CTX_FLAGS_MASK, INVALID_VALUE);
    primary->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned int *flags, int *active)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(check_device(dev));
    SB_TRY(SB_GIVE(flags, primary->flags));
    return SB_GIVE(active, primary_is_active);
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_CONTEXT, ctx), INVALID_CONTEXT);
    SB_REQUIRE(sb_this_thread.context_count < SB_MOST_CONTEXTS, OUT_OF_MEMORY);
    sb_this_thread.contexts[sb_this_thread.context_count++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_this_thread.context_count, INVALID_CONTEXT);
    sb_this_thread.context_count--;
    SB_ANSWER(pctx, sb_this_thread.contexts[sb_this_thread.context_count]);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(!ctx || sb_handle_find(SB_HANDLE_CONTEXT, ctx), INVALID_CONTEXT);
    cuCtxPopCurrent(NULL);
    return ctx ? cuCtxPushCurrent(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    SB_ENTER(SB_INITIALIZED);
    return SB_GIVE(pctx, sb_current_context());
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned int flags, CUdevice dev)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(check_device(dev));
    SB_REQUIRE(pctx && flags <= CU_CTX_FLAGS_MASK, INVALID_VALUE);
    if (ctxCreateParams && (ctxCreateParams->numExecAffinityParams || ctxCreateParams->cigParams))
        return samebits_refuse_call("a context with execution affinity or shared with graphics");
    SB_TRY(make_context(pctx));
    (*pctx)->flags = flags;
    return cuCtxPushCurrent(*pctx);
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_REQUIRE(ctx != primary && sb_handle_find(SB_HANDLE_CONTEXT, ctx), INVALID_CONTEXT);
    if (ctx == sb_current_context())
        cuCtxPopCurrent(NULL);
    sb_handle_delete(ctx);
    return CUDA_SUCCESS;
}

// NULL stands for the current one.
static CUresult resolve(CUcontext *context)
{
    *context = *context ? sb_handle_find(SB_HANDLE_CONTEXT, *context) : sb_current_context();
    return *context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(resolve(&ctx));
    return SB_GIVE(device, 0);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(resolve(&ctx));
    return SB_GIVE(ctxId, ctx->id);
}

CUresult cuCtxGetApiVersion(CUcontext ctx, unsigned int *version)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(resolve(&ctx));
    return SB_GIVE(version, 3020);
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(resolve(&ctx));
    SB_EACH_HANDLE (CUstream, stream, SB_HANDLE_STREAM)
        if (stream->origin && stream->handle.context == ctx)
            return sb_capture_invalidate(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    sb_order_after_context(ctx, SB_HOST_TIMELINE);
    return ctx->sticky_error;
}

CUresult cuCtxGetFlags(unsigned int *flags)
{
    SB_ENTER(SB_CONTEXT);
    return SB_GIVE(flags, sb_current_context()->flags);
}

// Only the heap's limit is enforced. It is rounded as an H200 rounds it.
CUresult cuCtxSetLimit(CUlimit limit, size_t value)
{
    SB_ENTER(SB_CONTEXT);
    SB_REQUIRE(limit < CU_LIMIT_MAX, INVALID_VALUE);
    if (limit == CU_LIMIT_MALLOC_HEAP_SIZE) {
        enum { LEAST = 4 << 20, GRAIN = 64 << 10 };
        SB_REQUIRE(!sb_current_context()->has_heap, INVALID_VALUE);
        value = value < LEAST ? LEAST : sb_align_up(value, GRAIN);
    }
    sb_current_context()->limits[limit] = value;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *pvalue, CUlimit limit)
{
    SB_ENTER(SB_CONTEXT);
    SB_REQUIRE(limit < CU_LIMIT_MAX, INVALID_VALUE);
    return SB_GIVE(pvalue, sb_current_context()->limits[limit]);
}

CUresult cuCtxSetCacheConfig(CUfunc_cache config)
{
    SB_ENTER(SB_CONTEXT);
    SB_REQUIRE(config <= CU_FUNC_CACHE_PREFER_EQUAL, INVALID_VALUE);
    sb_current_context()->cache = config;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *pconfig)
{
    SB_ENTER(SB_CONTEXT);
    return SB_GIVE(pconfig, sb_current_context()->cache);
}

// There is no cache and no profiler, so these only check for a context.
CUresult cuCtxResetPersistingL2Cache(void)
{
    SB_ENTER(SB_CONTEXT);
    return CUDA_SUCCESS;
}

CUresult cuProfilerStart(void) __attribute__((alias("cuCtxResetPersistingL2Cache")));
CUresult cuProfilerStop(void) __attribute__((alias("cuCtxResetPersistingL2Cache")));
