#include "show.h"

#include <cassert>
#include <sys/wait.h>
#include <unistd.h>

__global__ void fail(int *out, int how)
{
    if (how == 0)
        out[size_t(1) << 36] = 1;
    if (how == 1)
        *(int *)((char *)out + 1) = 1;
    if (how == 2)
        __trap();
    assert(how != 3);
}

static void try_after(int how)
{
    int *device, host;
    cudaStream_t stream;
    MUST(cudaMalloc(&device, 64));
    MUST(cudaStreamCreate(&stream));
    fail<<<1, 1>>>(device, how);
    SHOW(cudaGetLastError());
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());
    SHOW(cudaMemcpy(&host, device, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaStreamSynchronize(stream));
    SHOW(cudaFree(device));
    SHOW(cudaMalloc(&device, 64));
    SHOW(cudaGetDevice(&host));
    cudaGetLastError();
    fail<<<1, 1>>>(device, 4);
    SHOW(cudaGetLastError());
}

int main()
{
    for (int how = 0; how < 4; how++) {
        if (fork() == 0) {
            try_after(how);
            return 0;
        }
        wait(nullptr);
    }

    // A child of a process that has used CUDA cannot use it.
    int *device;
    MUST(cudaMalloc(&device, 64));
    if (fork() == 0) {
        SHOW(cudaMalloc(&device, 64));
        return 0;
    }
    wait(nullptr);
    SHOW(cudaFree(device));
}
