// Device arrays of ints for the programs in this folder.
#pragma once

#include <cstdio>
#include <vector>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

static const unsigned FULL = 0xffffffff;

template <class T = int> T *fresh(int count)
{
    T *array;
    cudaMalloc(&array, count * sizeof(T));
    return array;
}

template <class T = int> T *zeros(int count)
{
    T *array = fresh<T>(count);
    cudaMemset(array, 0, count * sizeof(T));
    return array;
}

// 1, 2, 3, ...
template <class T = int> T *ramp(int count)
{
    std::vector<T> values(count);
    for (int i = 0; i < count; i++)
        values[i] = T(i + 1);
    T *array = fresh<T>(count);
    cudaMemcpy(array, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    return array;
}

template <class T> std::vector<T> fetch(const T *array, int count)
{
    std::vector<T> values(count);
    cudaMemcpy(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
}

inline int finish()
{
    puts(cudaDeviceSynchronize() == cudaSuccess ? "done" : "failed");
    return 0;
}
