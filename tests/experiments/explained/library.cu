// Kernels that use libsamebits, rightly and wrongly. The argument chooses the ones to launch.
#include <samebits.h>
#include <samebits/device.h>
#include <stdio.h>
#include <string.h>

enum { N = 64 };

__global__ void math(const double *x, double *y)
{
    int i = threadIdx.x;
    y[i] = sb_fma(sb_exp(x[i]), x[i], sb_add(sb_logf(i + 2.0F), 1));
}

__global__ void merged(const double *x, sb_accumulator *total)
{
    __shared__ sb_accumulator blocks;
    sb_accumulator own = {};
    if (threadIdx.x == 0)
        blocks = own;
    __syncthreads();
    sb_accumulator_add_product(&own, x[threadIdx.x], x[threadIdx.x]);
    sb_accumulator_atomic_merge(&blocks, &own);
    __syncthreads();
    if (threadIdx.x == 0)
        sb_accumulator_atomic_merge(total, &blocks);
}

__global__ void paired(const double *x, double *high, double *low)
{
    sb_dd third = (sb_dd_from(x[threadIdx.x]) + 1e12) / 3 - sb_dd_from(1e12) / 3;
    high[threadIdx.x] = third.hi;
    low[threadIdx.x] = third.lo;
}

__global__ void kahan(const double *x, double *sums, double *errors)
{
    double sum = 0, error = 0;
    for (int i = 0; i < N; i++) {
        double term = sb_div(x[i], threadIdx.x + 3) - error, next = sum + term;
        error = (next - sum) - term;
        sum = next;
    }
    sums[threadIdx.x] = sum;
    errors[threadIdx.x] = error;
}

__global__ void after_exp(const double *x, double *y)
{
    y[threadIdx.x] = sb_exp(x[threadIdx.x] * 0x1p-40) - 1; // after_exp
}

__global__ void lossy_terms(const double *x, sb_compact *total)
{
    atomicAdd(total, (x[threadIdx.x] + 1e12) - 1e12); // lossy_terms
}

__global__ void finish(const sb_compact *total, double *y)
{
    *y = sb_compact_round(total);
}

__global__ void fused_terms(const double *x, sb_accumulator *total)
{
    double term = x[threadIdx.x];
    atomicAdd(total, term * term - sb_mul(term, term)); // fused_terms
}

__global__ void plain_add(const double *x, sb_accumulator *total)
{
    sb_accumulator_add(total, x[threadIdx.x]); // plain_add
}

__global__ void too_early(const double *x, sb_compact *total, double *y)
{
    atomicAdd(total, x[threadIdx.x]);
    y[blockIdx.x * N / 2 + threadIdx.x] = sb_compact_round(total); // too_early
}

__global__ void never_cleared(const double *x, sb_compact *total)
{
    atomicAdd(total, x[threadIdx.x]); // never_cleared
}

__global__ void beyond(const double *x, sb_compact *totals)
{
    atomicAdd(totals + threadIdx.x % 2, x[threadIdx.x]); // beyond
}

__global__ void residues(const double *x, double *y)
{
    double term = x[threadIdx.x];
    y[threadIdx.x] = term * term - sb_mul(term, term) + 0x1p-48; // residues
}

template <typename type> static type *allocate(int count, bool clears = true)
{
    type *memory;
    cudaMalloc(&memory, count * sizeof(type));
    if (clears)
        cudaMemset(memory, 0, count * sizeof(type));
    return memory;
}

template <typename type> static type fetch(const type *memory, int count = 1)
{
    type values[N];
    cudaMemcpy(values, memory, count * sizeof(type), cudaMemcpyDefault);
    return values[0];
}

int main(int, char **arguments)
{
    double values[N], *x = allocate<double>(N), *y = allocate<double>(N), *z = allocate<double>(N);
    for (int i = 0; i < N; i++)
        values[i] = (i + 3) / 7.0;
    cudaMemcpy(x, values, sizeof values, cudaMemcpyDefault);
    sb_accumulator *total = allocate<sb_accumulator>(1);
    sb_compact *compact = allocate<sb_compact>(1);
    if (strcmp(arguments[1], "sound") == 0) {
        math<<<1, N>>>(x, y);
        printf("%d\n", fetch(y, N) == sb_fma(sb_exp(values[0]), values[0], sb_add(sb_logf(2), 1)));
        merged<<<2, N>>>(x, total);
        sb_accumulator fetched = fetch(total);
        printf("%.17g\n", sb_accumulator_round(&fetched));
        paired<<<1, N>>>(x, y, z);
        printf("%.17g %.17g\n", fetch(y, N), fetch(z, N));
        kahan<<<1, N>>>(x, y, z);
        fetch(y, N), fetch(z, N);
        sb_device_sum(y, x, N, NULL);
        printf("%.17g\n", fetch(y));
    } else if (strcmp(arguments[1], "inexact") == 0) {
        after_exp<<<1, N>>>(x, y);
        printf("%.17g\n", fetch(y, N));
        lossy_terms<<<1, N>>>(x, compact);
        finish<<<1, 1>>>(compact, z);
        printf("%.17g\n", fetch(z));
        sb_compact fetched = fetch(compact);
        printf("%.17g\n", sb_compact_round(&fetched));
        fused_terms<<<1, N>>>(x, total);
        fetch(total);
    } else if (strcmp(arguments[1], "faulty") == 0) {
        plain_add<<<1, N>>>(x, total);
        too_early<<<2, N / 2>>>(x, compact, y);
        never_cleared<<<1, N>>>(x, allocate<sb_compact>(1, false));
        beyond<<<1, N>>>(x, allocate<sb_compact>(1));
    } else {
        residues<<<1, N>>>(x, y);
        sb_device_sum(z, y, N, NULL);
        printf("%.17g\n", fetch(z));
    }
}
