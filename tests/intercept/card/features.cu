// cuBLAS, managed and pinned memory, variables, streams and a long launch, around kernels of the user's. Needs a card.
#include <cstdio>
#include <cublas_v2.h>

__constant__ float offset;
__device__ int visits;

__global__ void square(const float *in, float *out)
{
    out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x] - offset;
    visits = 1;
}

__global__ void overrun(float *first, float *second)
{
    first[threadIdx.x + 1] = second[threadIdx.x];
}

__global__ void stale(const float *gone, float *out)
{
    out[threadIdx.x] = gone[threadIdx.x];
}

__global__ void spin(unsigned *out)
{
    unsigned state = blockIdx.x * blockDim.x + threadIdx.x;
    for (int i = 0; i < 20000; i++)
        state = state * state + 12345u;
    out[blockIdx.x * blockDim.x + threadIdx.x] = state;
}

int main()
{
    float *managed, *pinned, *product, *first, *second, *gone, one = 1, zero = 0, value = 0.1f;
    unsigned *states;
    cudaMallocManaged(&managed, 4096), cudaMallocHost(&pinned, 4096), cudaMalloc(&product, 4096);
    for (int i = 0; i < 1024; i++)
        managed[i] = 1.0f / (i + 3);
    cudaMemcpyToSymbol(offset, &value, sizeof value);
    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 32, 32, 32, &one, managed, 32, managed, 32, &zero, product, 32);
    square<<<1, 1024>>>(product, pinned);
    cudaDeviceSynchronize();

    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&first, 512), cudaMalloc(&second, 512), cudaMalloc(&gone, 512), cudaMalloc(&states, 64 << 20);
    cudaMemsetAsync(second, 0, 512, stream);
    overrun<<<1, 128, 0, stream>>>(first, second);
    spin<<<1 << 16, 256, 0, stream>>>(states);
    cudaFree(gone);
    stale<<<1, 32, 0, stream>>>(gone, managed);
    cudaDeviceSynchronize();
    printf("%.9g\n", pinned[0]);
}
