// A kernel for each way in which arithmetic differs, and controls. A comment names the causes that a line must be
// given; a kernel with no comment must have no finding.
#include <cmath>
#include <cstdio>
#include <cuda_fp16.h>
#include <vector>

enum { N = 1024, BLOCK = 128 };
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void horner(const float *x, float *out)
{
    float sum = 0.3f;
    for (int k = 1; k < 6; k++)
        sum = sum * x[I] + 0.1f * k; // contraction
    out[I] = sum;
}

__global__ void own_fma(const float *x, float *out)
{
    out[I] = fmaf(x[I], x[I], 0.1f);
}

__global__ void doubled(const float *x, float *out)
{
    out[I] = 4 * x[I] + 0.1f;
}

__global__ void discriminant(const float *x, float *out)
{
    float b = x[I], a = x[I + N];
    float d = b * b - a * a; // contraction precision
    out[I] = sqrtf(d);
}

__global__ void decay(const float *x, float *out)
{
    float e = expf(-x[I]); // math-function
    out[I] = e;
}

__global__ void shifted_decay(const float *x, float *out)
{
    out[I] = expf(-x[I]) + 0.3f; // math-function
}

__global__ void intrinsic(const float *x, float *out)
{
    out[I] = __sinf(40 * x[I]); // fast-math
}

__global__ void to_byte(const float *x, float *out)
{
    ((unsigned char *)out)[I] = (unsigned char)(100 - 128 * x[I]); // conversion
}

__global__ void long_shift(const float *x, float *out)
{
    int count = (int)(32 * x[I]);
    ((unsigned *)out)[I] = 1u << count; // conversion
}

__global__ void shuffle_sum(const float *x, float *out)
{
    float sum = x[I];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_xor_sync(~0u, sum, distance); // order
    out[I] = sum / 32;
}

__global__ void block_mean(const float *x, float *out)
{
    __shared__ double part[BLOCK];
    part[threadIdx.x] = x[I] / 3.0;
    for (int half = BLOCK / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            part[threadIdx.x] += part[threadIdx.x + half]; // order
    }
    if (threadIdx.x == 0)
        ((double *)out)[blockIdx.x] = sqrt(part[0]);
}

__global__ void swap_sum(const float *x, float *out)
{
    unsigned *total = (unsigned *)out, seen = 0, expected;
    do {
        expected = seen;
        seen = atomicCAS(total, expected, __float_as_uint(x[I] + __uint_as_float(expected))); // order
    } while (seen != expected);
}

__global__ void whole_numbers(const float *x, float *out)
{
    atomicAdd(out, floorf(8 * x[I]));
}

__global__ void staged_stencil(const float *x, float *out)
{
    __shared__ float stage[BLOCK];
    int t = threadIdx.x;
    stage[t] = x[I];
    __syncthreads();
    out[I] = stage[(t + 1) % BLOCK] + stage[t] + stage[(t + BLOCK - 1) % BLOCK];
}

__global__ void small_root(const float *x, float *out)
{
    float big = 3000 + x[I];
    float root = sqrtf(__fmul_rn(big, big) - 1);
    float gap = big - root; // precision
    out[I] = gap / 2;
}

__global__ void overflowing(const float *x, float *out)
{
    float big = 1e25f * x[I];
    float square = __fmul_rn(big, big); // precision
    out[I] = sqrtf(square);
}

__global__ void compensated(const float *x, float *out)
{
    float sum = 0, lost = 0;
    for (int k = 0; k < 200; k++) {
        float term = x[k + threadIdx.x] - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    out[I] = sum;
}

__global__ void widened(const float *x, float *out)
{
    ((double *)out)[I] = x[I] / 3;
}

__global__ void half_total(const float *x, float *out)
{
    __half sum = __float2half(2048);
    for (int k = 0; k < 600; k++)
        sum = __hadd(sum, __float2half(x[k] / 2)); // precision narrowing
    out[I] = __half2float(sum);
}

__global__ void half_counter(const float *x, float *out)
{
    for (int k = 0; k < 8; k++)
        atomicAdd((__half *)out + 1, __float2half(x[I])); // precision narrowing
}

__global__ void half_scaled(const float *x, float *out)
{
    ((__half *)out)[I] = __hmul(__float2half(x[I]), __float2half(0.3f));
}

__global__ void binned(const float *x, float *out)
{
    float place = (I % 50) * 0.1f - 0.7f * x[2 * N]; // contraction
    ((int *)out)[I] = (int)floorf(place * 10);       // discontinuity
}

int main()
{
    std::vector<float> x(2 * N + 1, 1), out(2 * N);
    for (int i = 0; i < N; i++)
        x[i] = x[i + N] = 0.5f + (i * 7919 % 1009) / 1013.0f;
    for (auto kernel :
         {horner,      own_fma,     doubled,    discriminant, decay,         shifted_decay,  intrinsic,  to_byte,
          long_shift,  shuffle_sum, block_mean, swap_sum,     whole_numbers, staged_stencil, small_root, overflowing,
          compensated, widened,     half_total, half_counter, half_scaled,   binned}) {
        float *in, *result;
        cudaMalloc(&in, x.size() * sizeof(float));
        cudaMalloc(&result, out.size() * sizeof(float));
        cudaMemcpy(in, x.data(), x.size() * sizeof(float), cudaMemcpyHostToDevice);
        cudaMemset(result, 0, out.size() * sizeof(float));
        kernel<<<N / BLOCK, BLOCK>>>(in, result);
        cudaMemcpy(out.data(), result, out.size() * sizeof(float), cudaMemcpyDeviceToHost);
    }
}
