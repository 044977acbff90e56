// The calls that put launches and host functions into a stream.
#include "frontend/debug/objects.h"
#include "intercept/driver/stream.h"

#include <string.h>

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra)
{
    SB_REQUIRE(config && (config->attrs || !config->numAttrs), INVALID_VALUE);
    sb_work work = {CU_GRAPH_NODE_TYPE_KERNEL, .kernel.shape = {f, config->gridDimX, config->gridDimY, config->gridDimZ,
                                                                config->blockDimX, config->blockDimY, config->blockDimZ,
                                                                config->sharedMemBytes, kernelParams, extra}};
    for (unsigned index = 0; index < config->numAttrs; index++) {
        const CUlaunchAttributeValue *value = &config->attrs[index].value;
        switch (config->attrs[index].id) {
        case CU_LAUNCH_ATTRIBUTE_COOPERATIVE: work.kernel.cooperative = value->cooperative; break;
        case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
            if (value->clusterDim.x > 1 || value->clusterDim.y > 1 || value->clusterDim.z > 1)
                return samebits_refuse_call("thread block clusters");
            break;
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
            if (value->programmaticStreamSerializationAllowed)
                samebits_note_unchecked(
                    "A launch may overlap the one before it in its stream (programmatic stream serialization). It ran "
                    "after that one, and races between the two were not looked for.");
            break;
        case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
        case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
        case CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE:
            return samebits_refuse_call("a launch attribute that records an event or lets the device update a graph");
        default: break; // the rest change only speed
        }
    }
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    return sb_refuse_work(&work, sb_stream_submit(config->hStream, &work));
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                        unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                        unsigned int sharedMemBytes, CUstream hStream, void **kernelParams, void **extra)
{
    CUlaunchConfig config = {gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream};
    return cuLaunchKernelEx(&config, f, kernelParams, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY, unsigned int gridDimZ,
                                   unsigned int blockDimX, unsigned int blockDimY, unsigned int blockDimZ,
                                   unsigned int sharedMemBytes, CUstream hStream, void **kernelParams)
{
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX,    blockDimY,
                             blockDimZ, sharedMemBytes, hStream,  &cooperative, 1};
    return cuLaunchKernelEx(&config, f, kernelParams, NULL);
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    return sb_stream_submit(hStream, &(sb_work){CU_GRAPH_NODE_TYPE_HOST, .host = {fn, userData}});
}

typedef struct callback_call {
    CUstreamCallback callback;
    CUstream stream;
    void *data;
} callback_call;

static void call_back(void *context)
{
    const callback_call *call = context;
    call->callback(call->stream, CUDA_SUCCESS, call->data);
}

CUresult cuStreamAddCallback(CUstream hStream, CUstreamCallback callback, void *userData, unsigned int flags)
{
    SB_ENTER(SB_INITIALIZED);
    callback_call call = {callback, hStream, userData};
    SB_TRY(sb_stream_resolve(&hStream));
    SB_REQUIRE(callback && !flags, INVALID_VALUE);
    if (hStream->origin)
        return sb_capture_invalidate(hStream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    // libgomp follows each asynchronous region with a callback that only frees memory, and tells the program nothing.
    if (!strstr(sb_object_holding((uintptr_t)callback).dlpi_name ?: "", "/libgomp"))
        return cuLaunchHostFunc(hStream, call_back, &call);
    sb_this_thread.is_tidying = true;
    sb_call_unlocked(call_back, &call);
    sb_this_thread.is_tidying = false;
    return CUDA_SUCCESS;
}
