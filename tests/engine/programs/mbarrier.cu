// Barriers in shared memory with asynchronous copies, and thrust::transform, which is built on them since sm_90.
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda/barrier>
#include <thrust/device_vector.h>
#include <thrust/transform.h>

#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void exchange(int *values)
{
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ alignas(16) int stage[64];
    int t = threadIdx.x;
    if (t == 0)
        init(&barrier, 64);
    __syncthreads();
    cuda::memcpy_async(cooperative_groups::this_thread_block(), stage, values, cuda::aligned_size_t<16>(256), barrier);
    barrier.arrive_and_wait();
    int sum = stage[63 - t];
    barrier.arrive_and_wait();
    cuda::memcpy_async(&stage[t], values + t * 5 % 64, 4, barrier);
    barrier.arrive_and_wait();
    sum += 100 * stage[(t + 33) % 64];
    if (t % 3) {
        barrier.arrive_and_drop();
    } else {
        barrier.arrive_and_wait();
        stage[t] = sum;
        barrier.arrive_and_wait();
        sum += stage[63 - t];
    }
    values[64 + t] = sum;
}

int main()
{
    thrust::device_vector<int> values(128), left(5001, 2), right(5001, 3);
    for (int i = 0; i < 64; i++)
        values[i] = left[i * 79] = i;
    exchange<<<1, 64>>>(values.data().get());
    for (int i = 64; i < 128; i++)
        printf("%d%c", (int)values[i], i % 16 == 15 ? '\n' : ' ');
    thrust::transform(left.begin(), left.end(), right.begin(), right.begin(), cuda::std::multiplies<int>());
    printf("%d %d %d\n", (int)right[79], (int)right[4977], (int)right[5000]);
}
