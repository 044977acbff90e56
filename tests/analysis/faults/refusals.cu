// Copies, fills and frees that CUDA refuses, and failures that are no fault. The first argument chooses a case.
// clang-format off
#include <cstdio>
#include <cstring>

__device__ int table[4];
__global__ void twice(int *values) { values[threadIdx.x] *= 2; }

#define CASE(name) if (!strcmp(words[1], name))

int main(int, char **words)
{
    int *device, *other, *pinned, host[128] = {};
    cudaError_t error = cudaSuccess;
    cudaMalloc(&device, 256), cudaMalloc(&other, 256), cudaMallocHost(&pinned, 256);
    cudaMemset(device, 0, 256);
    twice<<<1, 64>>>(device);

    CASE("long-download") error = cudaMemcpy(host, device, 512, cudaMemcpyDeviceToHost);
    CASE("long-upload") error = cudaMemcpy(other, host, 260, cudaMemcpyHostToDevice), twice<<<1, 64>>>(other), cudaMemcpy(host, other, 256, cudaMemcpyDefault);
    CASE("direction") error = cudaMemcpy(device, host, 256, cudaMemcpyDeviceToHost);
    CASE("null") error = cudaMemcpy(nullptr, host, 256, cudaMemcpyHostToDevice);
    CASE("freed") cudaFree(device), error = cudaMemcpy(host, device, 256, cudaMemcpyDeviceToHost);
    CASE("rows") error = cudaMemcpy2D(device, 64, host, 16, 16, 5, cudaMemcpyHostToDevice);
    CASE("pitch") error = cudaMemcpy2D(device, 8, host, 16, 16, 2, cudaMemcpyHostToDevice);
    CASE("symbol-size") error = cudaMemcpyToSymbol(table, host, 20);
    CASE("no-symbol") error = cudaMemcpyToSymbol(host, host, 4);
    CASE("long-fill") error = cudaMemset(device, 0, 257);
    CASE("host-fill") error = cudaMemset(host, 0, 4);
    CASE("free-twice") cudaFree(other), error = cudaFree(other);
    CASE("free-inside") error = cudaFree(other + 1);
    CASE("free-pinned") error = cudaFree(pinned);
    CASE("free-twice-after-reset") cudaDeviceReset(), cudaMalloc(&other, 4), cudaFree(other), error = cudaFree(other);
    cudaStream_t stream;
    void *arguments[] = {&device};
    cudaStreamCreate(&stream);
    CASE("crowded") error = cudaLaunchCooperativeKernel((void *)twice, 100000, 64, arguments);
    CASE("no-stream") cudaStreamDestroy(stream), twice<<<1, 64, 0, stream>>>(device), error = cudaGetLastError();
    CASE("spoiled") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaStreamSynchronize(stream), twice<<<1, 64, 0, stream>>>(device), error = cudaGetLastError();

    CASE("probe") error = cudaMalloc(&other, size_t(1) << 50), cudaFree(nullptr), cudaMemcpy(nullptr, nullptr, 0, cudaMemcpyDefault);
    CASE("free-after-reset") cudaDeviceReset(), error = cudaFree(device), cudaFreeHost(pinned);
    CASE("after-sticky") twice<<<1, 1>>>(nullptr), error = cudaDeviceSynchronize(), cudaMemcpy(host, device, 256, cudaMemcpyDefault), cudaMemcpyToSymbol(table, host, 4), cudaFree(device);
    puts(cudaGetErrorName(error));
}
