#include "show.h"

__global__ void plain(int *out)
{
    *out = 1;
}

__global__ void __launch_bounds__(256) tiled(int *out)
{
    __shared__ int tile[5000];
    tile[threadIdx.x] = *out;
    __syncthreads();
    *out = tile[*out];
}

static int resident(const void *kernel, int threads, size_t shared)
{
    int blocks = -1;
    MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
    return blocks;
}

int main()
{
    for (int attribute = 1; attribute < cudaDevAttrMax; attribute++) {
        int value;
        if (cudaDeviceGetAttribute(&value, (cudaDeviceAttr)attribute, 0) == cudaSuccess)
            printf("attribute %d = %d\n", attribute, value);
    }
    cudaDeviceProp card;
    MUST(cudaGetDeviceProperties(&card, 0));
    VALUE(card.major * 10 + card.minor);
    VALUE(card.totalGlobalMem >> 20);
    VALUE(card.sharedMemPerBlockOptin);
    VALUE(card.maxGridSize[1]);
    VALUE(card.multiProcessorCount);
    for (int limit : {cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize}) {
        size_t value;
        MUST(cudaDeviceGetLimit(&value, (cudaLimit)limit));
        printf("limit %d = %zu\n", limit, value);
    }
    int least, greatest;
    MUST(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    VALUE(least);
    VALUE(greatest);

    cudaFuncAttributes facts;
    MUST(cudaFuncGetAttributes(&facts, tiled));
    VALUE(facts.sharedSizeBytes);
    VALUE(facts.maxThreadsPerBlock);
    VALUE(facts.maxDynamicSharedSizeBytes);
    VALUE(facts.ptxVersion);
    VALUE(facts.binaryVersion);
    VALUE(facts.preferredShmemCarveout);
    for (int threads : {1, 32, 96, 100, 256, 1024, 1025})
        for (size_t shared : {0, 7000, 28000, 49152, 60000})
            printf("%d threads, %zu bytes: %d and %d\n", threads, shared, resident((void *)plain, threads, shared),
                   resident((void *)tiled, threads, shared));
    int grid, block;
    MUST(cudaOccupancyMaxPotentialBlockSize(&grid, &block, plain));
    printf("best %d x %d\n", grid, block);
    MUST(cudaOccupancyMaxPotentialBlockSize(&grid, &block, tiled));
    printf("best %d x %d\n", grid, block);
}
