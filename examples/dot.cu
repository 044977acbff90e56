// A correct dot product, whose last digits differ from the CPU's because the terms are added in another order.
#include <cstdio>

const int count = 1024;

__global__ void dot(const float *a, const float *b, float *result)
{
    __shared__ float terms[count];
    int i = threadIdx.x;
    terms[i] = a[i] * b[i];
    for (int half = count / 2; half > 0; half /= 2) {
        __syncthreads();
        if (i < half)
            terms[i] += terms[i + half];
    }
    if (i == 0)
        *result = terms[0];
}

int main()
{
    float *a, *b, *result, on_cpu = 0;
    cudaMallocManaged(&a, count * sizeof(float));
    cudaMallocManaged(&b, count * sizeof(float));
    cudaMallocManaged(&result, sizeof(float));
    for (int i = 0; i < count; i++) {
        a[i] = 1.0f / (i + 1);
        b[i] = 0.1f * (i % 7 + 1);
        on_cpu += a[i] * b[i];
    }
    dot<<<1, count>>>(a, b, result);
    cudaDeviceSynchronize();
    printf("cpu %.9g\ngpu %.9g\n", on_cpu, *result);
}
