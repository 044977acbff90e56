// Launching kernels, and asking about them.
#include "intercept/runtime/registry.h"

#include <limits.h>

typedef struct configuration {
    cudaLaunchConfig_t launch;
    sb_place place;
} configuration;

// A launch's arguments may themselves launch kernels.
enum { MOST_PENDING = 64 };
static _Thread_local configuration pending[MOST_PENDING];
static _Thread_local unsigned pending_count;
static _Thread_local sb_place popped_place;

// This is called from the line with the <<< >>>, whereas the launch comes from code that nvcc files under the kernel's.
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream)
{
    if (pending_count == MOST_PENDING)
        return sb_note(cudaErrorMemoryAllocation);
    pending[pending_count++] = (configuration){{grid, block, shared, stream}, samebits_host_line()};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void *stream)
{
    if (!pending_count)
        return sb_note(cudaErrorMissingConfiguration);
    const configuration *top = &pending[--pending_count];
    *grid = top->launch.gridDim;
    *block = top->launch.blockDim;
    *shared = top->launch.dynamicSmemBytes;
    *(cudaStream_t *)stream = top->launch.stream;
    popped_place = top->place;
    return cudaSuccess;
}

static int launch(const cudaLaunchConfig_t *given, const void *symbol, void **arguments)
{
    sb_place place = popped_place;
    popped_place.file = NULL;
    SB_REQUIRE(given, INVALID_VALUE);
    CUfunction function;
    samebits_set_host_line(place);
    int result = sb_registered_kernel(&function, symbol);
    samebits_set_host_line(result ? (sb_place){0} : place);
    SB_TRY(result);
    CUlaunchConfig config = {given->gridDim.x,
                             given->gridDim.y,
                             given->gridDim.z,
                             given->blockDim.x,
                             given->blockDim.y,
                             given->blockDim.z,
                             given->dynamicSmemBytes < UINT_MAX ? (unsigned)given->dynamicSmemBytes : UINT_MAX,
                             given->stream,
                             SB_AS(CUlaunchAttribute, given->attrs),
                             given->numAttrs};
    return cuLaunchKernelEx(&config, function, arguments, NULL);
}

// nvcc's code keeps this handle for good, so it must outlast a reset of the device: the host function itself does.
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *symbol)
{
    *kernel = (cudaKernel_t)symbol;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                               cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}

SB_ENTRY(cudaLaunchKernelExC, (const cudaLaunchConfig_t *config, const void *func, void **args),
         launch(config, func, args))
SB_ENTRY(cudaLaunchKernel,
         (const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem, cudaStream_t stream),
         launch(&(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream}, func, args))

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                                        cudaStream_t stream)
{
    cudaLaunchAttribute cooperative = {cudaLaunchAttributeCooperative, .val.cooperative = 1};
    return cudaLaunchKernelExC(&(cudaLaunchConfig_t){gridDim, blockDim, sharedMem, stream, &cooperative, 1}, func,
                               args);
}

static int read_attributes(struct cudaFuncAttributes *out, CUfunction function)
{
    int values[CU_FUNC_ATTRIBUTE_MAX];
    for (CUfunction_attribute attribute = 0; attribute < CU_FUNC_ATTRIBUTE_MAX; attribute++)
        SB_TRY(cuFuncGetAttribute(&values[attribute], attribute, function));
    struct cudaFuncAttributes attributes = {
        .sharedSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES],
        .constSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES],
        .localSizeBytes = (size_t)values[CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES],
        .maxThreadsPerBlock = values[CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK],
        .numRegs = values[CU_FUNC_ATTRIBUTE_NUM_REGS],
        .ptxVersion = values[CU_FUNC_ATTRIBUTE_PTX_VERSION],
        .binaryVersion = values[CU_FUNC_ATTRIBUTE_BINARY_VERSION],
        .maxDynamicSharedSizeBytes = values[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES],
        .preferredShmemCarveout = values[CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT],
    };
    return SB_GIVE(out, attributes);
}

// An entry point whose parameter `func` names a kernel, which `call` knows as `function`.
#define KERNEL_ENTRY(name, parameters, call)                                                                           \
    SB_TRANSLATED(name, parameters, CUfunction function, sb_registered_kernel(&function, func), call)

KERNEL_ENTRY(cudaFuncGetAttributes, (struct cudaFuncAttributes * attr, const void *func),
             read_attributes(attr, function))
KERNEL_ENTRY(cudaFuncSetAttribute, (const void *func, enum cudaFuncAttribute attr, int value),
             cuFuncSetAttribute(function, (CUfunction_attribute)attr, value))
KERNEL_ENTRY(cudaFuncSetCacheConfig, (const void *func, enum cudaFuncCache cacheConfig),
             cuFuncSetCacheConfig(function, (CUfunc_cache)cacheConfig))
KERNEL_ENTRY(cudaFuncGetName, (const char **name, const void *func), cuFuncGetName(name, function))
KERNEL_ENTRY(cudaFuncGetParamInfo, (const void *func, size_t paramIndex, size_t *paramOffset, size_t *paramSize),
             cuFuncGetParamInfo(function, paramIndex, paramOffset, paramSize))
KERNEL_ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
             (int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize),
             cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, function, blockSize, dynamicSMemSize))
KERNEL_ENTRY(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
             (int *numBlocks, const void *func, int blockSize, size_t dynamicSMemSize, unsigned int flags),
             cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, function, blockSize, dynamicSMemSize,
                                                                  flags))
KERNEL_ENTRY(cudaOccupancyAvailableDynamicSMemPerBlock,
             (size_t * dynamicSmemSize, const void *func, int numBlocks, int blockSize),
             cuOccupancyAvailableDynamicSMemPerBlock(dynamicSmemSize, function, numBlocks, blockSize))

SB_ENTRY(cudaGetKernel, (cudaKernel_t * kernelPtr, const void *entryFuncAddr),
         sb_registered_kernel((CUfunction *)kernelPtr, entryFuncAddr))
SB_ENTRY(cudaGetFuncBySymbol, (cudaFunction_t * functionPtr, const void *symbolPtr),
         sb_registered_kernel(functionPtr, symbolPtr))

SB_ENTRY(cudaLibraryLoadData,
         (cudaLibrary_t * library, const void *code, enum cudaJitOption *jitOptions, void **jitOptionsValues,
          unsigned int numJitOptions, enum cudaLibraryOption *libraryOptions, void **libraryOptionValues,
          unsigned int numLibraryOptions),
         cuLibraryLoadData(library, code, SB_AS(CUjit_option, jitOptions), jitOptionsValues, numJitOptions,
                           SB_AS(CUlibraryOption, libraryOptions), libraryOptionValues, numLibraryOptions))
SB_ENTRY(cudaLibraryUnload, (cudaLibrary_t library), cuLibraryUnload(library))
SB_ENTRY(cudaLibraryGetKernel, (cudaKernel_t * pKernel, cudaLibrary_t library, const char *name),
         cuLibraryGetKernel(pKernel, library, name))
SB_ENTRY(cudaLibraryGetGlobal, (void **dptr, size_t *bytes, cudaLibrary_t library, const char *name),
         cuLibraryGetGlobal((CUdeviceptr *)dptr, bytes, library, name))
