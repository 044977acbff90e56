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

SB_ENTRY(advise_12, (const void *address, size_t size, enum cudaMemoryAdvise advice, int device),
         cudaMemAdvise(address, size, advice, location_of(device)))
SB_ENTRY(prefetch_12, (const void *address, size_t size, int device, cudaStream_t stream),
         cudaMemPrefetchAsync(address, size, location_of(device), 0, stream))
SB_ENTRY(prefetch_per_thread_12, (const void *address, size_t size, int device, cudaStream_t stream),
         prefetch_12(address, size, device, stream ? stream : cudaStreamPerThread))
SB_ENTRY(get_capture_12,
         (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id, cudaGraph_t *graph,
          const cudaGraphNode_t **dependencies, size_t *count),
         cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count))
SB_ENTRY(update_capture_12, (cudaStream_t stream, cudaGraphNode_t *dependencies, size_t count, unsigned flags),
         cudaStreamUpdateCaptureDependencies(stream, dependencies, NULL, count, flags))
SB_ENTRY(add_edges_12, (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
         cudaGraphAddDependencies(graph, from, to, NULL, count))
SB_ENTRY(remove_edges_12, (cudaGraph_t graph, const cudaGraphNode_t *from, const cudaGraphNode_t *to, size_t count),
         cudaGraphRemoveDependencies(graph, from, to, NULL, count))
SB_ENTRY(get_edges_12, (cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to, size_t *count),
         cudaGraphGetEdges(graph, from, to, NULL, count))
SB_ENTRY(get_earlier_12, (cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
         cudaGraphNodeGetDependencies(node, nodes, NULL, count))
SB_ENTRY(get_later_12, (cudaGraphNode_t node, cudaGraphNode_t *nodes, size_t *count),
         cudaGraphNodeGetDependentNodes(node, nodes, NULL, count))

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
        {"cudaMemAdvise", advise_12},
        {"cudaMemAdvise_v2", cudaMemAdvise},
        {"cudaMemPrefetchAsync", prefetch_12},
        {"cudaMemPrefetchAsync_ptsz", prefetch_per_thread_12},
        {"cudaMemPrefetchAsync_v2", cudaMemPrefetchAsync},
        {"cudaStreamGetCaptureInfo_v2", get_capture_12},
        {"cudaStreamGetCaptureInfo_v3", cudaStreamGetCaptureInfo},
        {"cudaStreamUpdateCaptureDependencies", update_capture_12},
        {"cudaStreamUpdateCaptureDependencies_v2", cudaStreamUpdateCaptureDependencies},
        {"cudaGraphAddDependencies", add_edges_12},
        {"cudaGraphAddDependencies_v2", cudaGraphAddDependencies},
        {"cudaGraphRemoveDependencies", remove_edges_12},
        {"cudaGraphRemoveDependencies_v2", cudaGraphRemoveDependencies},
        {"cudaGraphGetEdges", get_edges_12},
        {"cudaGraphGetEdges_v2", cudaGraphGetEdges},
        {"cudaGraphNodeGetDependencies", get_earlier_12},
        {"cudaGraphNodeGetDependencies_v2", cudaGraphNodeGetDependencies},
        {"cudaGraphNodeGetDependentNodes", get_later_12},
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
