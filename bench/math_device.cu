// Times the math functions beside the CUDA math library's. docs/measurements.md has the command.
#include "math_ranges.h"

#include <math.h>
#include <samebits/math.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef THREADS
#define THREADS (1 << 22)
#endif
enum { STEPS = 128, ELEMENTS = 16 * THREADS, BLOCK = 256, ROUNDS = 4 };

template <typename Real> __global__ void fill(Real *values, double low, double high, sb_uint64 seed)
{
    sb_uint64 i = blockIdx.x * BLOCK + threadIdx.x, bits = (i + seed) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
    values[i] = low + (high - low) * ((bits ^ bits >> 27) * 0x94d049bb133111ebULL >> 11) * 0x1p-53;
}

// Each thread walks between two random arguments of its own, so that neighbours read different rows of a table.
template <typename Real, typename Function> __global__ void compute_bound(Real *out, const Real *xs, const Real *ys)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    Real x = xs[i], y = ys[i], x_step = (xs[i + THREADS] - x) / STEPS, y_step = (ys[i + THREADS] - y) / STEPS, sum = 0;
#pragma unroll 4
    for (int step = 0; step < STEPS; step++, x += x_step, y += y_step)
        sum += Function::of(x, y);
    out[i] = sum;
}

template <typename Real, typename Function> __global__ void elementwise(Real *out, const Real *xs, const Real *ys)
{
    int i = blockIdx.x * BLOCK + threadIdx.x;
    out[i] = Function::of(xs[i], ys[i]);
}

static void *arrays[3];

// The best time of a kernel, in picoseconds a call.
template <typename Real>
static double time_of(void (*kernel)(Real *, const Real *, const Real *), int threads, int steps)
{
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    float best = INFINITY, milliseconds;
    for (int round = 0; round < ROUNDS; round++) {
        cudaEventRecord(start);
        kernel<<<threads / BLOCK, BLOCK>>>((Real *)arrays[0], (Real *)arrays[1], (Real *)arrays[2]);
        cudaEventRecord(stop);
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&milliseconds, start, stop);
        best = fminf(best, milliseconds);
    }
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    if (cudaError_t error = cudaGetLastError()) {
        fprintf(stderr, "%s\n", cudaGetErrorString(error));
        exit(2);
    }
    return 1e9 * best / threads / steps;
}

static void print_pair(double ours, double peer, double *logarithm)
{
    printf(" | %6.2f %6.2f %5.2f", ours, peer, ours / peer);
    *logarithm += log(ours / peer);
}

template <typename Real, typename Ours, typename Peer>
static void compare(const char *name, double *logarithms, double x_low, double x_high, double y_low, double y_high)
{
    fill<<<ELEMENTS / BLOCK, BLOCK>>>((Real *)arrays[1], x_low, x_high, 1);
    fill<<<ELEMENTS / BLOCK, BLOCK>>>((Real *)arrays[2], y_low, y_high, 1ULL << 40);
    printf("%-7s", name);
    print_pair(time_of(compute_bound<Real, Ours>, THREADS, STEPS), time_of(compute_bound<Real, Peer>, THREADS, STEPS),
               &logarithms[0]);
    print_pair(time_of(elementwise<Real, Ours>, ELEMENTS, 1), time_of(elementwise<Real, Peer>, ELEMENTS, 1),
               &logarithms[1]);
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, elementwise<Real, Ours>);
    printf(" | %3d %5zu\n", attributes.numRegs, attributes.localSizeBytes);
}

#define DEFINE_ONE(function, count)                                                                                    \
    struct call_##function {                                                                                           \
        static __device__ __forceinline__ double of(double x, double y)                                                \
        {                                                                                                              \
            return CALL_##count(function, x, y);                                                                       \
        }                                                                                                              \
        static __device__ __forceinline__ float of(float x, float y)                                                   \
        {                                                                                                              \
            return CALL_##count(function##f, x, y);                                                                    \
        }                                                                                                              \
    };
#define DEFINE(name, count, ...) DEFINE_ONE(name, count) DEFINE_ONE(sb_##name, count)
MATH_RANGES(DEFINE)

template <typename Real> static void compare_all(const char *format)
{
    printf("\n%-7s | %-19s | %-19s | %s\n", format, "compute-bound", "one call an element", "registers, stack");
    double logarithms[2] = {0, 0};
    int rows = 0;
#define COMPARE(name, count, ...) rows++, compare<Real, call_sb_##name, call_##name>(#name, logarithms, __VA_ARGS__);
    MATH_RANGES(COMPARE)
    printf("geomean | %19.2f | %19.2f\n", exp(logarithms[0] / rows), exp(logarithms[1] / rows));
}

int main()
{
    for (void *&array : arrays)
        cudaMalloc(&array, ELEMENTS * sizeof(double));
    puts("Picoseconds a call, over the whole card: ours, the CUDA math library's, and the ratio.");
    compare_all<double>("double");
    compare_all<float>("float");
}
