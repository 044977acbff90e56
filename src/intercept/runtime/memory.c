// Allocating memory and asking about it.
#include "base/arena.h"
#include "intercept/runtime/registry.h"

#define ADDRESS(pointer) ((CUdeviceptr)(pointer))
#define ADDRESS_OUT(pointer) SB_AS(CUdeviceptr, pointer)

static int allocate_rows(void **pointer, size_t *pitch, size_t width, size_t rows)
{
    if (width && rows)
        return cuMemAllocPitch(ADDRESS_OUT(pointer), pitch, width, rows, 4);
    SB_TRY(SB_GIVE(pitch, 0));
    return SB_GIVE(pointer, NULL);
}

static int allocate_volume(struct cudaPitchedPtr *out, struct cudaExtent extent)
{
    size_t rows;
    SB_TRY(SB_GIVE(out, ((struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height})));
    SB_REQUIRE(!__builtin_mul_overflow(extent.height, extent.depth, &rows), OUT_OF_MEMORY);
    return allocate_rows(&out->ptr, &out->pitch, extent.width, rows);
}

static int describe_pointer(struct cudaPointerAttributes *out, const void *pointer)
{
    SB_TRY(SB_GIVE(out, (struct cudaPointerAttributes){0}));
    unsigned type, is_managed;
    CUpointer_attribute names[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                   CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *values[] = {&type, &is_managed, &out->device, &out->devicePointer, &out->hostPointer};
    SB_TRY(cuPointerGetAttributes(SB_COUNT(names), names, values, ADDRESS(pointer)));
    out->type = is_managed ? cudaMemoryTypeManaged : (enum cudaMemoryType)type;
    if (out->type == cudaMemoryTypeUnregistered)
        out->hostPointer = (void *)pointer;
    return cudaSuccess;
}

static CUmemLocation location_of(struct cudaMemLocation location)
{
    return (CUmemLocation){(CUmemLocationType)location.type, location.id};
}

// Only fills in a structure, and has no way to fail. The calls that take one refuse.
struct cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, enum cudaChannelFormatKind f)
{
    return (struct cudaChannelFormatDesc){x, y, z, w, f};
}

SB_ENTRY(cudaMalloc, (void **devPtr, size_t size), size ? cuMemAlloc(ADDRESS_OUT(devPtr), size) : SB_GIVE(devPtr, NULL))
SB_ENTRY(cudaMallocManaged, (void **devPtr, size_t size, unsigned int flags),
         size ? cuMemAllocManaged(ADDRESS_OUT(devPtr), size, flags) : SB_GIVE(devPtr, NULL))
SB_ENTRY(cudaMallocPitch, (void **devPtr, size_t *pitch, size_t width, size_t height),
         allocate_rows(devPtr, pitch, width, height))
SB_ENTRY(cudaMalloc3D, (struct cudaPitchedPtr * pitchedDevPtr, struct cudaExtent extent),
         allocate_volume(pitchedDevPtr, extent))
SB_ENTRY(cudaFree, (void *devPtr), cuMemFree(ADDRESS(devPtr)))

SB_ENTRY(cudaMallocHost, (void **ptr, size_t size), cuMemAllocHost(ptr, size))
SB_ENTRY(cudaHostAlloc, (void **pHost, size_t size, unsigned int flags), cuMemHostAlloc(pHost, size, flags))
SB_ENTRY(cudaFreeHost, (void *ptr), cuMemFreeHost(ptr))
SB_ENTRY(cudaHostRegister, (void *ptr, size_t size, unsigned int flags), cuMemHostRegister(ptr, size, flags))
SB_ENTRY(cudaHostUnregister, (void *ptr), cuMemHostUnregister(ptr))
SB_ENTRY(cudaHostGetFlags, (unsigned int *pFlags, void *pHost), cuMemHostGetFlags(pFlags, pHost))
SB_ENTRY(cudaHostGetDevicePointer, (void **pDevice, void *pHost, unsigned int flags),
         cuMemHostGetDevicePointer(ADDRESS_OUT(pDevice), pHost, flags))

SB_ENTRY(cudaMemGetInfo, (size_t * free, size_t *total), cuMemGetInfo(free, total))
SB_ENTRY(cudaPointerGetAttributes, (struct cudaPointerAttributes * attributes, const void *ptr),
         describe_pointer(attributes, ptr))
SB_ENTRY(cudaGetSymbolAddress, (void **devPtr, const void *symbol),
         sb_registered_variable(ADDRESS_OUT(devPtr), NULL, symbol))
SB_ENTRY(cudaGetSymbolSize, (size_t * size, const void *symbol), sb_registered_variable(NULL, size, symbol))

SB_ENTRY(cudaMemAdvise,
         (const void *devPtr, size_t count, enum cudaMemoryAdvise advice, struct cudaMemLocation location),
         cuMemAdvise(ADDRESS(devPtr), count, (CUmem_advise)advice, location_of(location)))
SB_ENTRY(cudaMemPrefetchAsync,
         (const void *devPtr, size_t count, struct cudaMemLocation location, unsigned int flags, cudaStream_t stream),
         cuMemPrefetchAsync(ADDRESS(devPtr), count, location_of(location), flags, stream))
SB_ENTRY(cudaStreamAttachMemAsync, (cudaStream_t stream, void *devPtr, size_t length, unsigned int flags),
         cuStreamAttachMemAsync(stream, ADDRESS(devPtr), length, flags))

SB_ENTRY(cudaMallocAsync, (void **devPtr, size_t size, cudaStream_t hStream),
         cuMemAllocAsync(ADDRESS_OUT(devPtr), size, hStream))
SB_ENTRY(cudaMallocFromPoolAsync, (void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream),
         cuMemAllocFromPoolAsync(ADDRESS_OUT(ptr), size, memPool, stream))
SB_ENTRY(cudaFreeAsync, (void *devPtr, cudaStream_t hStream), cuMemFreeAsync(ADDRESS(devPtr), hStream))
SB_ENTRY(cudaMemPoolCreate, (cudaMemPool_t * memPool, const struct cudaMemPoolProps *poolProps),
         cuMemPoolCreate(memPool, SB_AS(const CUmemPoolProps, poolProps)))
SB_ENTRY(cudaMemPoolDestroy, (cudaMemPool_t memPool), cuMemPoolDestroy(memPool))
SB_ENTRY(cudaMemPoolTrimTo, (cudaMemPool_t memPool, size_t minBytesToKeep), cuMemPoolTrimTo(memPool, minBytesToKeep))
SB_ENTRY(cudaMemPoolSetAttribute, (cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value),
         cuMemPoolSetAttribute(memPool, (CUmemPool_attribute)attr, value))
SB_ENTRY(cudaMemPoolGetAttribute, (cudaMemPool_t memPool, enum cudaMemPoolAttr attr, void *value),
         cuMemPoolGetAttribute(memPool, (CUmemPool_attribute)attr, value))
SB_ENTRY(cudaDeviceGetDefaultMemPool, (cudaMemPool_t * memPool, int device), cuDeviceGetDefaultMemPool(memPool, device))
SB_ENTRY(cudaDeviceGetMemPool, (cudaMemPool_t * memPool, int device), cuDeviceGetMemPool(memPool, device))
SB_ENTRY(cudaDeviceSetMemPool, (int device, cudaMemPool_t memPool), cuDeviceSetMemPool(device, memPool))
