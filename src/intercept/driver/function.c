#include "intercept/driver/function.h"

#include "analysis/faults/launches/limits.h"
#include "intercept/common/parameters.h"

enum { DEFAULT_SHARED_LIMIT = 49152, MOST_THREADS = 1024 };

CUresult sb_function_prepare(CUfunction function)
{
    SB_REQUIRE(sb_handle_find(SB_HANDLE_FUNCTION, function), INVALID_HANDLE);
    if (function->offsets)
        return CUDA_SUCCESS;
    sb_error error;
    SB_TRY(sb_result_of(sb_kernel_describe(sb_the_driver.session, function->kernel, &function->facts, &error)));
    function->offsets = calloc(function->facts.function->parameters.count + 1, sizeof *function->offsets);
    SB_REQUIRE(function->offsets, OUT_OF_MEMORY);
    sb_list_parameter_offsets(function->offsets, function->facts.function);
    return CUDA_SUCCESS;
}

// Without ptxas, a count that never limits occupancy.
static unsigned registers_of(CUfunction function)
{
    return sb_kernel_registers(sb_the_driver.session, function->kernel) ?: 32;
}

static int declared_threads(CUfunction function)
{
    const sb_function *kernel = function->facts.function;
    const uint32_t *bound = kernel->required_threads[0] ? kernel->required_threads : kernel->max_threads;
    uint64_t threads = (uint64_t)bound[0] * (bound[1] ? bound[1] : 1) * (bound[2] ? bound[2] : 1);
    return threads && threads < MOST_THREADS ? (int)threads : MOST_THREADS;
}

// ptxas fits a kernel to its declared bounds.
static int most_threads(CUfunction function)
{
    int declared = declared_threads(function);
    return declared < MOST_THREADS ? declared : (int)sb_most_threads_for(registers_of(function));
}

bool sb_function_lacks_registers(CUfunction function, uint64_t threads)
{
    return threads <= (uint64_t)declared_threads(function) && threads > (uint64_t)most_threads(function);
}

static int dynamic_shared_limit(CUfunction function)
{
    int limit = function->dynamic_shared_limit;
    return limit >= 0 ? limit : DEFAULT_SHARED_LIMIT - (int)function->facts.shared_size;
}

static int attribute_of(CUfunction function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return most_threads(function);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return (int)function->facts.shared_size;
    case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: return (int)function->facts.constant_size;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return (int)function->facts.local_size;
    case CU_FUNC_ATTRIBUTE_NUM_REGS: return (int)registers_of(function);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function->facts.target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return sb_the_driver.card.gpu;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return dynamic_shared_limit(function);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return function->carveout;
    default: return 0;
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_function_prepare(hfunc));
    SB_REQUIRE(attrib < CU_FUNC_ATTRIBUTE_MAX, INVALID_VALUE);
    return SB_GIVE(pi, attribute_of(hfunc, attrib));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    SB_ENTER(SB_INITIALIZED | SB_LOCATED);
    SB_TRY(sb_function_prepare(hfunc));
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        int most;
        sb_card_attribute(&sb_the_driver.card, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &most);
        SB_REQUIRE(value >= 0 && value <= most - (int)hfunc->facts.shared_size, INVALID_VALUE);
        hfunc->dynamic_shared_limit = value;
        return CUDA_SUCCESS;
    }
    if (attrib > CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET && attrib < CU_FUNC_ATTRIBUTE_MAX)
        return samebits_refuse_call("thread block clusters");
    SB_REQUIRE(attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 && value <= 100,
               INVALID_VALUE);
    hfunc->carveout = value;
    return CUDA_SUCCESS;
}

// A preference that changes only speed.
CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_FUNCTION, hfunc), INVALID_HANDLE);
    return config <= CU_FUNC_CACHE_PREFER_EQUAL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_function_prepare(hfunc));
    return SB_GIVE(name, hfunc->facts.function->name);
}

CUresult cuFuncGetModule(CUmodule *hmod, CUfunction hfunc)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_FUNCTION, hfunc), INVALID_HANDLE);
    return SB_GIVE(hmod, hfunc->module);
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset, size_t *paramSize)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_function_prepare(func));
    SB_REQUIRE(paramIndex < func->facts.function->parameters.count, INVALID_VALUE);
    SB_ANSWER(paramSize, func->facts.function->parameters.items[paramIndex].variable->size);
    return SB_GIVE(paramOffset, func->offsets[paramIndex]);
}

CUresult cuFuncLoad(CUfunction function)
{
    SB_ENTER(SB_INITIALIZED);
    return sb_function_prepare(function);
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    SB_ENTER(SB_INITIALIZED);
    SB_REQUIRE(sb_handle_find(SB_HANDLE_FUNCTION, kernel), INVALID_HANDLE);
    return SB_GIVE(pFunc, (CUfunction)kernel);
}

// As on a card, the kernel's own bound on threads plays no part.
static int resident_blocks(CUfunction function, int threads, size_t dynamic_shared)
{
    if (dynamic_shared > (size_t)dynamic_shared_limit(function))
        return 0;
    int blocks = sb_card_resident_blocks(&sb_the_driver.card, threads, function->facts.shared_size + dynamic_shared);
    int warps = (int)sb_most_warps_for(registers_of(function)), each = (threads - 1) / SB_LANES + 1;
    return blocks * each > warps ? warps / each : blocks;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_function_prepare(func));
    SB_REQUIRE(blockSize > 0, INVALID_VALUE);
    return SB_GIVE(numBlocks, resident_blocks(func, blockSize, dynamicSMemSize));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, CUfunction func, int blockSize,
                                                              size_t dynamicSMemSize, unsigned int flags)
{
    SB_REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
    return cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, func, blockSize, dynamicSMemSize);
}

// The largest block, of whole warps or at the limit, that keeps the most threads resident.
CUresult cuOccupancyMaxPotentialBlockSize(int *minGridSize, int *blockSize, CUfunction func,
                                          CUoccupancyB2DSize blockSizeToDynamicSMemSize, size_t dynamicSMemSize,
                                          int blockSizeLimit)
{
    int limit, best = 0, best_blocks = 0;
    SB_TRY(cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, func));
    if (blockSizeLimit > 0 && blockSizeLimit < limit)
        limit = blockSizeLimit;
    for (int threads = limit, blocks; threads > 0; threads = (threads - 1) / SB_LANES * SB_LANES) {
        size_t shared = blockSizeToDynamicSMemSize ? blockSizeToDynamicSMemSize(threads) : dynamicSMemSize;
        SB_TRY(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, func, threads, shared));
        if (blocks * threads > best_blocks * best) {
            best = threads;
            best_blocks = blocks;
        }
    }
    SB_TRY(SB_GIVE(blockSize, best));
    return SB_GIVE(minGridSize, best_blocks * sb_the_driver.card.multiprocessors);
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *minGridSize, int *blockSize, CUfunction func,
                                                   CUoccupancyB2DSize blockSizeToDynamicSMemSize,
                                                   size_t dynamicSMemSize, int blockSizeLimit, unsigned int flags)
{
    SB_REQUIRE(flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE, INVALID_VALUE);
    return cuOccupancyMaxPotentialBlockSize(minGridSize, blockSize, func, blockSizeToDynamicSMemSize, dynamicSMemSize,
                                            blockSizeLimit);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *dynamicSmemSize, CUfunction func, int numBlocks, int blockSize)
{
    SB_ENTER(SB_INITIALIZED);
    SB_TRY(sb_function_prepare(func));
    SB_REQUIRE(numBlocks > 0 && resident_blocks(func, blockSize, 0) >= numBlocks, INVALID_VALUE);
    size_t size = (size_t)dynamic_shared_limit(func);
    while (resident_blocks(func, blockSize, size) < numBlocks)
        size--;
    return SB_GIVE(dynamicSmemSize, size);
}
