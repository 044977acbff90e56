#include "show.h"

__device__ int table[4];

__global__ void store(int *out)
{
    *out = 1;
}

__global__ void __launch_bounds__(64) bounded(int *out)
{
    *out = 1;
}

static cudaError_t launch(void (*kernel)(int *), dim3 grid, dim3 block, size_t shared, int *out)
{
    kernel<<<grid, block, shared>>>(out);
    return cudaGetLastError();
}

int main()
{
    int *device, *pinned, *other, host[64] = {0};
    SHOW(cudaSetDevice(7));
    SHOW(cudaPeekAtLastError());
    SHOW(cudaMalloc(&device, sizeof host));
    SHOW(cudaGetLastError());
    SHOW(cudaGetLastError());

    SHOW(cudaMalloc(&other, 0));
    VALUE(other == nullptr);
    SHOW(cudaMalloc(&other, size_t(1) << 50));
    SHOW(cudaMallocManaged(&other, 0));
    SHOW(cudaMallocManaged(&other, 4, 77));
    SHOW(cudaMallocHost(&pinned, sizeof host));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(device + 1));
    SHOW(cudaFree(host));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(device));
    SHOW(cudaMalloc(&other, 4));
    SHOW(cudaFree(other));
    SHOW(cudaFree(other));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostGetDevicePointer(&other, host, 0));

    SHOW(cudaMemcpy(device, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(nullptr, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, nullptr, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device + 1, host, sizeof host, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device + 1, sizeof host, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(pinned + 1, device, sizeof host, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy2D(device, 8, host, 16, 12, 2, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(device, 0, sizeof host + 1));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(nullptr, 0, 0));
    SHOW(cudaMemcpyToSymbol(table, host, 20));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 16));
    SHOW(cudaMemcpyToSymbol(host, host, 4));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaMemPrefetchAsync(device, 4, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0));

    cudaGetLastError();
    SHOW(launch(store, 1, 1025, 0, device));
    SHOW(launch(store, 0, 1, 0, device));
    SHOW(launch(store, dim3(1, 65536), 1, 0, device));
    SHOW(launch(store, 1, dim3(1, 1, 65), 0, device));
    SHOW(launch(store, 1, 1, 50000, device));
    SHOW(launch(bounded, 1, 65, 0, device));
    SHOW(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
    SHOW(cudaFuncSetAttribute(store, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    cudaGetLastError();
    SHOW(launch(store, 1, 1, 50000, device));
    void *arguments[] = {&device};
    SHOW(cudaLaunchCooperativeKernel(store, 265, 1024, arguments));
    SHOW(cudaDeviceSynchronize());

    float time;
    cudaEvent_t event, untimed;
    cudaStream_t stream;
    SHOW(cudaStreamCreateWithFlags(&stream, 9));
    SHOW(cudaEventCreate(&event));
    SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SHOW(cudaEventQuery(event));
    SHOW(cudaEventElapsedTime(&time, event, event));
    SHOW(cudaEventRecord(untimed));
    SHOW(cudaEventSynchronize(untimed));
    SHOW(cudaEventElapsedTime(&time, untimed, untimed));
    SHOW(cudaStreamDestroy(nullptr));

    for (int code : {0,   1,   2,   3,   9,   12,  13,  21,  52,  98,  100, 101, 200, 201,  209,
                     218, 301, 400, 401, 500, 600, 700, 701, 702, 709, 710, 712, 713, 716,  719,
                     720, 801, 900, 901, 902, 903, 904, 905, 906, 907, 908, 910, 999, 12345})
        printf("%s: %s\n", cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
}
