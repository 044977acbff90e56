// Runs a device function in every thread of a launch, and prints some of what it returned and a hash of it all.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

inline void check(cudaError_t status)
{
    if (status != cudaSuccess) {
        printf("CUDA error %d\n", (int)status);
        exit(1);
    }
}

__host__ __device__ inline unsigned scramble(unsigned x)
{
    x = (x + 1) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca6bu;
    return x ^ x >> 13;
}

inline void print_values(const char *name, const unsigned *on_device, unsigned count)
{
    std::vector<unsigned> values(count);
    check(cudaGetLastError());
    check(cudaMemcpy(values.data(), on_device, count * sizeof(unsigned), cudaMemcpyDeviceToHost));
    unsigned hash = 0;
    for (unsigned value : values)
        hash = scramble(hash + value);
    printf("%-28s %08x %08x %08x ... %08x  hash %08x\n", name, values[0], values[1], values[2], values.back(), hash);
}

template <unsigned (*function)(unsigned)> __global__ void each_thread(unsigned *out)
{
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    out[thread] = function(thread);
}

template <unsigned (*function)(unsigned)>
void show(const char *name, unsigned blocks = 2, unsigned threads = 64, unsigned shared_bytes = 0)
{
    unsigned *out;
    check(cudaMalloc(&out, blocks * threads * sizeof *out));
    each_thread<function><<<blocks, threads, shared_bytes>>>(out);
    print_values(name, out, blocks * threads);
    check(cudaFree(out));
}

#define SHOW(function, ...) show<function>(#function, ##__VA_ARGS__)

constexpr unsigned FULL_WARP = 0xffffffff;
