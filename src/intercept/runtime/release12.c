#include "intercept/runtime/release12.h"

#include "base/arena.h"
#include "intercept/runtime/state.h"

#include <stddef.h>
#include <string.h>

#define MEMBER(name) (((struct cudaDeviceProp *)0)->name)
#define RUN(first, last, dropped)                                                                                      \
    {                                                                                                                  \
        offsetof(struct cudaDeviceProp, first), offsetof(struct cudaDeviceProp, last) + sizeof MEMBER(last),           \
            __alignof__(MEMBER(first)), dropped                                                                        \
    }

// CUDA 12's cudaDeviceProp, as runs of the members that CUDA 13 kept, each followed by the one it dropped, if any.
static const struct {
    size_t start, end, alignment;
    CUdevice_attribute dropped;
} runs[] = {
    RUN(name, maxGridSize, CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
    RUN(totalConstMem, texturePitchAlignment, CU_DEVICE_ATTRIBUTE_GPU_OVERLAP),
    RUN(multiProcessorCount, multiProcessorCount, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT),
    RUN(integrated, canMapHostMemory, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE),
    RUN(maxTexture1D, maxTexture1DMipmap, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH),
    RUN(maxTexture2D, maxSurfaceCubemapLayered, 0),
    RUN(surfaceAlignment, unifiedAddressing, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE),
    RUN(memoryBusWidth, localL1CacheSupported, 0),
    RUN(sharedMemPerMultiprocessor, hostNativeAtomicSupported,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO),
    RUN(pageableMemoryAccess, cooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH),
    RUN(sharedMemPerBlockOptin, unifiedFunctionPointers, 0),
};

static int get_properties(char *properties, int device)
{
    struct cudaDeviceProp newer;
    SB_TRY(cudaGetDeviceProperties(properties ? &newer : NULL, device));
    size_t at = 0;
    for (size_t i = 0; properties && i < SB_COUNT(runs); i++) {
        at += -at % runs[i].alignment;
        memcpy(properties + at, (char *)&newer + runs[i].start, runs[i].end - runs[i].start);
        at += runs[i].end - runs[i].start;
        if (runs[i].dropped) {
            SB_TRY(sb_note(cuDeviceGetAttribute((int *)(properties + at), runs[i].dropped, device)));
            at += sizeof(int);
        }
    }
    return cudaSuccess;
}

static int get_pointer_attributes(void *attributes, const void *pointer)
{
    struct cudaPointerAttributes newer;
    SB_TRY(cudaPointerGetAttributes(attributes ? &newer : NULL, pointer));
    if (attributes)
        memcpy(attributes, &newer, offsetof(struct cudaPointerAttributes, reserved));
    return cudaSuccess;
}

static int get_version(int *version)
{
    enum { LAST_OF_RELEASE_12 = 12090 };
    return sb_note(SB_GIVE(version, LAST_OF_RELEASE_12));
}

static struct cudaMemLocation location_of(int device)
{
    return (struct cudaMemLocation){device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice,
                                    device};
}

static int advise(const void *address, size_t size, enum cudaMemoryAdvise advice, int device)
{
    return cudaMemAdvise(address, size, advice, location_of(device));
}

static int prefetch(const void *address, size_t size, int device, cudaStream_t stream)
{
    return cudaMemPrefetchAsync(address, size, location_of(device), 0, stream);
}

static int prefetch_per_thread(const void *address, size_t size, int device, cudaStream_t stream)
{
    return prefetch(address, size, device, stream ? stream : cudaStreamPerThread);
}

static int get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
                       cudaGraph_t *graph, const cudaGraphNode_t **dependencies, size_t *count)
{
    return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}

static int update_capture(cudaStream_t stream, cudaGraphNode_t *dependencies, size_t count, unsigned flags)
{
    return cudaStreamUpdateCaptureDependencies(stream, dependencies, NULL, count, flags);
}

static int add_edges(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count)
{
    return cudaGraphAddDependencies(graph, from, to, NULL, count);
}

static int remove_edges(cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count)
{
    return cudaGraphRemoveDependencies(graph, from, to, NULL, count);
}

static int get_edges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count)
{
    return cudaGraphGetEdges(graph, from, to, NULL, count);
}

static int get_earlier(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
{
    return cudaGraphNodeGetDependencies(node, nodes, NULL, count);
}

static int get_later(cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count)
{
    return cudaGraphNodeGetDependentNodes(node, nodes, NULL, count);
}

static int refuse(void)
{
    return sb_note(samebits_refuse_call("a call that CUDA 13 has dropped or changed"));
}

const void *sb_release_12_entry(const char *name)
{
    static const struct {
        const char *name;
        const void *entry;
    } entries[] = {
        {"cudaRuntimeGetVersion", get_version},
        {"cudaGetDeviceProperties", get_properties},
        {"cudaGetDeviceProperties_v2", get_properties},
        {"cudaPointerGetAttributes", get_pointer_attributes},
        {"cudaThreadExit", cudaDeviceReset},
        {"cudaThreadSynchronize", cudaDeviceSynchronize},
        {"cudaThreadSetLimit", cudaDeviceSetLimit},
        {"cudaThreadGetLimit", cudaDeviceGetLimit},
        {"cudaThreadSetCacheConfig", cudaDeviceSetCacheConfig},
        {"cudaThreadGetCacheConfig", cudaDeviceGetCacheConfig},
        {"cudaEventElapsedTime_v2", cudaEventElapsedTime},
        {"cudaMemAdvise", advise},
        {"cudaMemAdvise_v2", cudaMemAdvise},
        {"cudaMemPrefetchAsync", prefetch},
        {"cudaMemPrefetchAsync_ptsz", prefetch_per_thread},
        {"cudaMemPrefetchAsync_v2", cudaMemPrefetchAsync},
        {"cudaStreamGetCaptureInfo_v2", get_capture},
        {"cudaStreamGetCaptureInfo_v3", cudaStreamGetCaptureInfo},
        {"cudaStreamUpdateCaptureDependencies", update_capture},
        {"cudaStreamUpdateCaptureDependencies_v2", cudaStreamUpdateCaptureDependencies},
        {"cudaGraphAddDependencies", add_edges},
        {"cudaGraphAddDependencies_v2", cudaGraphAddDependencies},
        {"cudaGraphRemoveDependencies", remove_edges},
        {"cudaGraphRemoveDependencies_v2", cudaGraphRemoveDependencies},
        {"cudaGraphGetEdges", get_edges},
        {"cudaGraphGetEdges_v2", cudaGraphGetEdges},
        {"cudaGraphNodeGetDependencies", get_earlier},
        {"cudaGraphNodeGetDependencies_v2", cudaGraphNodeGetDependencies},
        {"cudaGraphNodeGetDependentNodes", get_later},
        {"cudaGraphNodeGetDependentNodes_v2", cudaGraphNodeGetDependentNodes},
        {"cudaMemPrefetchAsync_v2_ptsz", refuse},
        {"cudaStreamGetCaptureInfo", refuse},
        {"cudaStreamGetCaptureInfo_ptsz", refuse},
        {"cudaStreamGetCaptureInfo_v2_ptsz", refuse},
        {"cudaStreamGetCaptureInfo_v3_ptsz", refuse},
        {"cudaStreamUpdateCaptureDependencies_ptsz", refuse},
        {"cudaStreamUpdateCaptureDependencies_v2_ptsz", refuse},
        {"cudaLaunchCooperativeKernelMultiDevice", refuse},
        {"cudaGraphAddNode", refuse},
        {"cudaGraphAddNode_v2", refuse},
        {"cudaMemcpyBatchAsync", refuse},
        {"cudaMemcpyBatchAsync_ptsz", refuse},
    };
    for (size_t i = 0; i < SB_COUNT(entries); i++)
        if (strcmp(entries[i].name, name) == 0)
            return entries[i].entry;
    return NULL;
}
