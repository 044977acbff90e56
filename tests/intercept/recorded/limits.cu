#include "show.h"

// Keeps COUNT values alive at once, each in two registers.
template <int COUNT> __device__ void mix(double *values)
{
    double held[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        held[i] = values[i];
    for (int round = 0; round < values[COUNT]; round++)
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            held[i] += held[(i + 1) % COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (!threadIdx.x && held[i] > 0)
            values[i] = held[i];
}

template <int COUNT> __global__ void unbounded(double *values)
{
    mix<COUNT>(values);
}

__global__ void __launch_bounds__(1024) bounded(double *values)
{
    mix<40>(values);
}

static void show_registers(void (*kernel)(double *), double *values)
{
    cudaFuncAttributes attributes;
    MUST(cudaFuncGetAttributes(&attributes, kernel));
    printf("%d registers, at most %d threads:", attributes.numRegs, attributes.maxThreadsPerBlock);
    for (int threads : {32, 100, 256, 640, 1024}) {
        int blocks;
        MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0));
        printf(" %d", blocks);
    }
    for (int threads : {attributes.maxThreadsPerBlock, attributes.maxThreadsPerBlock + 1}) {
        kernel<<<1, threads>>>(values);
        printf(" %s", cudaGetErrorName(cudaGetLastError()));
    }
    puts("");
}

__global__ void take(int *given, size_t size, int count, bool frees)
{
    *given = 0;
    for (int i = 0; i < count; i++) {
        void *volatile block = malloc(size);
        *given += block != nullptr;
        if (frees)
            free(block);
    }
}

static int taken(size_t size, int count, bool frees)
{
    int *given, answer;
    MUST(cudaMalloc(&given, sizeof answer));
    take<<<1, 1>>>(given, size, count, frees);
    MUST(cudaMemcpy(&answer, given, sizeof answer, cudaMemcpyDeviceToHost));
    return answer;
}

int main()
{
    double *values;
    MUST(cudaMalloc(&values, 1024));
    MUST(cudaMemset(values, 0, 1024));
    for (auto kernel :
         {unbounded<2>, unbounded<16>, unbounded<30>, unbounded<40>, unbounded<70>, unbounded<110>, bounded})
        show_registers(kernel, values);

    VALUE(taken(64 << 20, 1, false));
    VALUE(taken(3 << 20, 10, true));
    VALUE(taken(3 << 20, 10, false));
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20));
    MUST(cudaDeviceReset());
    VALUE(taken(3 << 20, 10, false));
    MUST(cudaDeviceReset());
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20));
    VALUE(taken(50 << 20, 10, false));
}
