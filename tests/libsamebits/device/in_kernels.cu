// Kernels as a user would write them, for in_kernels.py.
#include <samebits.h>

#define EACH(i) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

template <typename Real> static __device__ void loop(sb_accumulator *total, const Real *x, const Real *y, int count)
{
    sb_partial mine = sb_partial_start(total);
    EACH(i)
    if (y)
        sb_partial_add_product(&mine, x[i], y[i]);
    else
        sb_partial_add(&mine, x[i]);
    sb_partial_finish(&mine);
}

extern "C" __global__ void loop_f8(sb_accumulator *total, const double *x, const double *y, int count)
{
    loop(total, x, y, count);
}

// By way of a total for each block.
extern "C" __global__ void loop_f4(sb_accumulator *total, const float *x, const float *y, int count)
{
    __shared__ sb_accumulator ours;
    if (threadIdx.x == 0)
        ours = {};
    __syncthreads();
    loop(&ours, x, y, count);
    __syncthreads();
    if (threadIdx.x == 0)
        sb_accumulator_atomic_merge(total, &ours);
}

// Lanes with a negative index stay out, so that warps add with gaps in them.
extern "C" __global__ void histogram(sb_accumulator *bins, const double *x, const int *index, int count)
{
    EACH(i)
    if (index[i] >= 0)
        atomicAdd(bins + index[i], x[i]);
}
