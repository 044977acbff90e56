// Choosing, describing and resetting the device.
#include "base/arena.h"
#include "intercept/runtime/registry.h"

#include <stddef.h>
#include <string.h>

// The members of cudaDeviceProp that are attributes. Those left out are features that samebits does not have.
#define FIELD(member, name)                                                                                            \
    {                                                                                                                  \
        offsetof(struct cudaDeviceProp, member), sizeof((struct cudaDeviceProp *)0)->member,                           \
            CU_DEVICE_ATTRIBUTE_##name                                                                                 \
    }

static const struct {
    size_t offset, size;
    CUdevice_attribute attribute;
} fields[] = {
    FIELD(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
    FIELD(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
    FIELD(warpSize, WARP_SIZE),
    FIELD(memPitch, MAX_PITCH),
    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    FIELD(maxThreadsDim[0], MAX_BLOCK_DIM_X),
    FIELD(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
    FIELD(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
    FIELD(maxGridSize[0], MAX_GRID_DIM_X),
    FIELD(maxGridSize[1], MAX_GRID_DIM_Y),
    FIELD(maxGridSize[2], MAX_GRID_DIM_Z),
    FIELD(totalConstMem, TOTAL_CONSTANT_MEMORY),
    FIELD(major, COMPUTE_CAPABILITY_MAJOR),
    FIELD(minor, COMPUTE_CAPABILITY_MINOR),
    FIELD(textureAlignment, TEXTURE_ALIGNMENT),
    FIELD(texturePitchAlignment, TEXTURE_PITCH_ALIGNMENT),
    FIELD(surfaceAlignment, SURFACE_ALIGNMENT),
    FIELD(multiProcessorCount, MULTIPROCESSOR_COUNT),
    FIELD(canMapHostMemory, CAN_MAP_HOST_MEMORY),
    FIELD(concurrentKernels, CONCURRENT_KERNELS),
    FIELD(ECCEnabled, ECC_ENABLED),
    FIELD(pciBusID, PCI_BUS_ID),
    FIELD(asyncEngineCount, ASYNC_ENGINE_COUNT),
    FIELD(unifiedAddressing, UNIFIED_ADDRESSING),
    FIELD(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH),
    FIELD(l2CacheSize, L2_CACHE_SIZE),
    FIELD(persistingL2CacheMaxSize, MAX_PERSISTING_L2_CACHE_SIZE),
    FIELD(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
    FIELD(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED),
    FIELD(globalL1CacheSupported, GLOBAL_L1_CACHE_SUPPORTED),
    FIELD(localL1CacheSupported, LOCAL_L1_CACHE_SUPPORTED),
    FIELD(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    FIELD(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    FIELD(managedMemory, MANAGED_MEMORY),
    FIELD(concurrentManagedAccess, CONCURRENT_MANAGED_ACCESS),
    FIELD(computePreemptionSupported, COMPUTE_PREEMPTION_SUPPORTED),
    FIELD(canUseHostPointerForRegisteredMem, CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM),
    FIELD(cooperativeLaunch, COOPERATIVE_LAUNCH),
    FIELD(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    FIELD(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    FIELD(accessPolicyMaxWindowSize, MAX_ACCESS_POLICY_WINDOW_SIZE),
    FIELD(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK),
    FIELD(hostRegisterSupported, HOST_REGISTER_SUPPORTED),
    FIELD(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    FIELD(deviceNumaId, NUMA_ID),
};

static int read_properties(struct cudaDeviceProp *properties, int device)
{
    SB_TRY(SB_GIVE(properties, (struct cudaDeviceProp){0}));
    SB_TRY(cuDeviceGetName(properties->name, sizeof properties->name, device));
    SB_TRY(cuDeviceGetUuid(&properties->uuid, device));
    SB_TRY(cuDeviceTotalMem(&properties->totalGlobalMem, device));
    for (size_t index = 0; index < SB_COUNT(fields); index++) {
        int value;
        SB_TRY(cuDeviceGetAttribute(&value, fields[index].attribute, device));
        int64_t wide = value;
        memcpy((char *)properties + fields[index].offset, fields[index].size == sizeof wide ? (void *)&wide : &value,
               fields[index].size);
    }
    return cudaSuccess;
}

static int select_device(int device)
{
    CUcontext context;
    SB_TRY(cuDevicePrimaryCtxRetain(&context, device));
    return cuCtxSetCurrent(context);
}

static int reset(void)
{
    sb_registry_unload();
    return cuDevicePrimaryCtxReset(0);
}

static int read_flags(unsigned *flags)
{
    SB_TRY(cuCtxGetFlags(flags));
    *flags |= cudaDeviceMapHost;
    return cudaSuccess;
}

CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);

SB_ENTRY(cudaGetDeviceCount, (int *count), cuDeviceGetCount(count))
SB_ENTRY(cudaGetDevice, (int *device), cuCtxGetDevice(device))
SB_ENTRY(cudaSetDevice, (int device), select_device(device))
SB_ENTRY(cudaChooseDevice, (int *device, const struct cudaDeviceProp *prop), cuDeviceGet(prop ? device : NULL, 0))
SB_ENTRY(cudaInitDevice, (int device, unsigned int deviceFlags, unsigned int flags),
         cuDevicePrimaryCtxSetFlags(device, flags &cudaInitDeviceFlagsAreValid ? deviceFlags : 0))
SB_ENTRY(cudaSetDeviceFlags, (unsigned int flags), cuDevicePrimaryCtxSetFlags(0, flags))
SB_ENTRY(cudaGetDeviceFlags, (unsigned int *flags), read_flags(flags))
SB_ENTRY(cudaGetDeviceProperties, (struct cudaDeviceProp * prop, int device), read_properties(prop, device))
SB_ENTRY(cudaDeviceGetAttribute, (int *value, enum cudaDeviceAttr attr, int device),
         cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device))
SB_ENTRY(cudaDeviceGetPCIBusId, (char *pciBusId, int len, int device), cuDeviceGetPCIBusId(pciBusId, len, device))
SB_ENTRY(cudaDeviceGetByPCIBusId, (int *device, const char *pciBusId), cuDeviceGetByPCIBusId(device, pciBusId))
SB_ENTRY(cudaDeviceCanAccessPeer, (int *canAccessPeer, int device, int peerDevice),
         cuDeviceCanAccessPeer(canAccessPeer, device, peerDevice))
SB_ENTRY(cudaDeviceSynchronize, (void), cuCtxSynchronize())
SB_ENTRY(cudaDeviceReset, (void), reset())
SB_ENTRY(cudaDeviceSetLimit, (enum cudaLimit limit, size_t value), cuCtxSetLimit((CUlimit)limit, value))
SB_ENTRY(cudaDeviceGetLimit, (size_t * pValue, enum cudaLimit limit), cuCtxGetLimit(pValue, (CUlimit)limit))
SB_ENTRY(cudaDeviceSetCacheConfig, (enum cudaFuncCache cacheConfig), cuCtxSetCacheConfig((CUfunc_cache)cacheConfig))
SB_ENTRY(cudaDeviceGetCacheConfig, (enum cudaFuncCache * pCacheConfig),
         cuCtxGetCacheConfig(SB_AS(CUfunc_cache, pCacheConfig)))
SB_ENTRY(cudaCtxResetPersistingL2Cache, (void), cuCtxResetPersistingL2Cache())
SB_ENTRY(cudaProfilerStart, (void), cuProfilerStart())
SB_ENTRY(cudaProfilerStop, (void), cuProfilerStop())
