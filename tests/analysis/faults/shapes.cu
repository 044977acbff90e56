// Bounds, barriers and launch shapes.
#include "support.cuh"

__global__ void has_no_guard(int *out)
{
    out[INDEX] = 1; // has_no_guard: out-of-bounds | writes past the end | 28 accesses
}

__global__ void reads_before_start(const int *in, int *out)
{
    out[INDEX] = in[(int)INDEX - 1]; // reads_before_start: out-of-bounds | before the start | -1
}

__global__ void uses_freed(int *data)
{
    data[INDEX] = 1; // uses_freed: out-of-bounds | after it was freed
}

__global__ void overruns_into_neighbour(int *out)
{
    __shared__ int first[32], second[32];
    first[threadIdx.x] = second[threadIdx.x] = out[threadIdx.x];
    __syncthreads();
    // overruns_into_neighbour: out-of-bounds | first[32] | 32 elements
    out[threadIdx.x] = first[threadIdx.x + 1] * second[31 - threadIdx.x];
}

__global__ void lacks_dynamic_shared(int *out)
{
    extern __shared__ int stage[];
    stage[threadIdx.x] = 1; // lacks_dynamic_shared: out-of-bounds | stage[8] | dynamic shared memory
    __syncthreads();
    out[threadIdx.x] = stage[31 - threadIdx.x];
}

__global__ void splits_dynamic_shared(int *out)
{
    extern __shared__ int stage[];
    int *upper = stage + 32;
    stage[threadIdx.x] = upper[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = stage[31 - threadIdx.x] + upper[31 - threadIdx.x];
}

__global__ void overruns_local(const int *in, int *out)
{
    int own[8];
    for (int k = 0; k < 8; k++)
        own[k] = in[k];
    out[INDEX] = own[in[INDEX]]; // overruns_local: out-of-bounds | local array
}

__device__ int sum_two_locals(const int *in, int reach)
{
    int first[8], second[8];
    for (int k = 0; k < 8; k++) {
        first[k] = in[k];
        second[k] = in[7 - k];
    }
    // overruns_local_into_neighbour: out-of-bounds | element 8 | 8 elements
    return first[threadIdx.x + reach] * second[7 - threadIdx.x];
}

__global__ void overruns_local_into_neighbour(const int *in, int *out, int reach)
{
    out[threadIdx.x] = sum_two_locals(in, reach);
}

__global__ void keeps_to_two_locals(const int *in, int *out, int reach)
{
    out[threadIdx.x] = sum_two_locals(in, reach);
}

__noinline__ __device__ int pick_from_two_locals(const int *in, int reach)
{
    int first[8], second[8];
    for (int k = 0; k < 8; k++) {
        first[k] = in[k];
        second[k] = in[7 - k];
    }
    // overruns_local_in_call: out-of-bounds | element 8 | 8 elements
    return first[threadIdx.x + reach] * second[7 - threadIdx.x];
}

__noinline__ __device__ int pick_from_deeper(const int *in, int reach)
{
    int own[8];
    for (int k = 0; k < 8; k++)
        own[k] = in[k];
    return pick_from_two_locals(own, reach) + own[threadIdx.x];
}

__global__ void overruns_local_in_call(const int *in, int *out, int reach)
{
    out[threadIdx.x] = pick_from_deeper(in, reach);
}

__global__ void keeps_to_locals_at_two_depths(const int *in, int *out, int reach)
{
    out[threadIdx.x] = threadIdx.x % 2 ? pick_from_deeper(in, reach) : pick_from_two_locals(in, reach);
}

__global__ void waits_in_both_branches(int *out)
{
    if (threadIdx.x < 32) {
        out[threadIdx.x] = 1;
        __syncthreads(); // waits_in_both_branches: barrier | different barriers
        atomicAdd(out + 64, 1);
    } else {
        atomicMax(out + 65, 1);
        __syncthreads(); // waits_in_both_branches: barrier
        out[threadIdx.x] = 2;
    }
}

__global__ void goes_round_barrier(int *out)
{
    __shared__ int stage[32];
    if (threadIdx.x < 32) {
        stage[threadIdx.x] = threadIdx.x;
        __syncthreads(); // goes_round_barrier: barrier | goes round it
    }
    out[threadIdx.x] = stage[threadIdx.x % 32];
}

__global__ void halves_with_barrier_inside(int *data)
{
    __shared__ int part[128];
    part[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    for (int half = blockDim.x / 2; half; half /= 2)
        if (threadIdx.x < half) {
            part[threadIdx.x] += part[threadIdx.x + half];
            __syncthreads(); // halves_with_barrier_inside: barrier | skip it carry on
        }
    if (threadIdx.x == 0)
        *data = part[0];
}

__global__ void halves_and_returns(int *data)
{
    __shared__ int part[128];
    part[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    for (int half = blockDim.x / 2; half; half /= 2) {
        if (threadIdx.x >= half)
            return;
        part[threadIdx.x] += part[threadIdx.x + half];
        __syncthreads();
    }
    *data = part[0];
}

__global__ void waits_in_uniform_branch(int *out)
{
    if (blockIdx.x == 0) {
        out[INDEX] = 1;
        __syncthreads();
    }
    out[INDEX ^ 63] += 1;
}

__global__ void leaves_itself_out(int *out)
{
    out[threadIdx.x] = __ballot_sync(0xffff, out[threadIdx.x]); // leaves_itself_out: barrier | thread 16 | 0x0000ffff
}

__global__ void names_lanes_that_wait_elsewhere(int *out)
{
    if (threadIdx.x < 16)
        out[threadIdx.x] = __any_sync(FULL, out[threadIdx.x]); // names_lanes_that_wait_elsewhere: barrier | 0xffff0000
    __syncthreads();
    out[threadIdx.x] += 1;
}

__global__ void shuffles_from_exited_lanes(const int *in, int *total, int n)
{
    if (INDEX >= n)
        return;
    int sum = in[INDEX];
    for (int distance = 16; distance; distance /= 2)
        sum += __shfl_down_sync(FULL, sum, distance); // shuffles_from_exited_lanes: barrier | has exited
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

__global__ void ignores_absent_lanes(const int *in, int *total, int n)
{
    unsigned mask = __ballot_sync(FULL, INDEX < n);
    if (INDEX >= n)
        return;
    int sum = in[INDEX];
    for (int distance = 16; distance; distance /= 2) {
        int other = __shfl_down_sync(mask, sum, distance);
        if (INDEX + distance < n)
            sum += other;
    }
    if (threadIdx.x % 32 == 0)
        atomicAdd(total, sum);
}

__global__ void has_too_many_threads(int *out)
{
    out[INDEX] = 1;
}

__global__ void has_no_blocks(int *out)
{
    out[INDEX] = 1;
}

__global__ void has_too_much_shared(int *out)
{
    out[INDEX] = 1;
}

__global__ void __launch_bounds__(64) passes_launch_bounds(int *out)
{
    out[INDEX] = 1;
}

static void launch_shapes()
{
    int *out;
    has_too_many_threads<<<1, dim3(64, 32)>>>(out = fresh(2048)); // has_too_many_threads: launch | 2048 threads
    fetch(out, 2048);
    has_no_blocks<<<20 / 32, 32>>>(zeros(32));            // has_no_blocks: launch | 0 blocks in x
    has_too_much_shared<<<1, 32, 64 * 1024>>>(zeros(32)); // has_too_much_shared: launch | 49152
    passes_launch_bounds<<<1, 128>>>(zeros(128));         // passes_launch_bounds: launch | launch bounds allow 64
    cudaGetLastError();
}

int main()
{
    int *out;
    has_no_guard<<<4, 32>>>(zeros(100));
    reads_before_start<<<1, 32>>>(ramp(32), zeros(32));
    cudaFree(out = zeros(32));
    uses_freed<<<1, 32>>>(out);
    overruns_into_neighbour<<<1, 32>>>(zeros(32));
    lacks_dynamic_shared<<<1, 32, 32>>>(out = zeros(32));
    fetch(out, 32);
    splits_dynamic_shared<<<1, 32, 64 * sizeof(int)>>>(zeros(32));
    overruns_local<<<1, 8>>>(ramp(8), zeros(8));
    overruns_local_into_neighbour<<<1, 8>>>(ramp(8), zeros(8), 1);
    keeps_to_two_locals<<<1, 8>>>(ramp(8), zeros(8), 0);
    overruns_local_in_call<<<1, 8>>>(ramp(8), zeros(8), 1);
    keeps_to_locals_at_two_depths<<<1, 8>>>(ramp(8), zeros(8), 0);

    waits_in_both_branches<<<1, 64>>>(zeros(66));
    goes_round_barrier<<<1, 64>>>(zeros(64));
    halves_with_barrier_inside<<<1, 128>>>(ramp(128));
    halves_and_returns<<<1, 128>>>(ramp(128));
    waits_in_uniform_branch<<<2, 64>>>(zeros(128));
    leaves_itself_out<<<1, 32>>>(zeros(32));
    names_lanes_that_wait_elsewhere<<<1, 32>>>(zeros(32));
    shuffles_from_exited_lanes<<<1, 64>>>(ramp(40), out = zeros(1), 40);
    fetch(out, 1);
    ignores_absent_lanes<<<1, 64>>>(ramp(40), out = zeros(1), 40);
    fetch(out, 1);
    launch_shapes();
    return finish();
}
