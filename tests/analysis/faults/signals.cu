// Flags, locks, tickets, grid syncs and streams.
#include "support.cuh"

#include <cooperative_groups.h>
#include <cuda/atomic>

enum Fence { NONE, BLOCK, DEVICE };

template <Fence kind> __device__ void fence()
{
    if (kind == BLOCK)
        __threadfence_block();
    if (kind == DEVICE)
        __threadfence();
}

// The last thread of the grid sends to the first, which has to wait for it.
template <Fence writer, Fence reader> __device__ void send(int *data, volatile int *flag, int *out)
{
    if (INDEX == gridDim.x * blockDim.x - 1) {
        *data = 42;
        fence<writer>();
        *flag = 1;
    } else if (INDEX == 0) {
        while (*flag == 0)
            continue;
        fence<reader>();
        // sends_unfenced: race | __threadfence
        // receives_unfenced: race
        // fences_too_narrowly: race | scope
        *out = *data;
    }
}

__global__ void sends_fenced(int *data, int *flag, int *out)
{
    send<DEVICE, DEVICE>(data, flag, out);
}

__global__ void sends_within_block(int *data, int *flag, int *out)
{
    send<BLOCK, BLOCK>(data, flag, out);
}

__global__ void sends_unfenced(int *data, int *flag, int *out)
{
    send<NONE, DEVICE>(data, flag, out);
}

__global__ void receives_unfenced(int *data, int *flag, int *out)
{
    send<DEVICE, NONE>(data, flag, out);
}

__global__ void fences_too_narrowly(int *data, int *flag, int *out)
{
    send<BLOCK, BLOCK>(data, flag, out);
}

__device__ void send_atomically(int *data, int *flag, int *out, cuda::memory_order store, cuda::memory_order load)
{
    cuda::atomic_ref<int, cuda::thread_scope_device> ready(*flag);
    if (blockIdx.x == 0) {
        data[threadIdx.x] = 42;
        __syncthreads();
        if (threadIdx.x == 0)
            ready.store(1, store);
    } else {
        while (threadIdx.x == 0 && !ready.load(load))
            continue;
        __syncthreads();
        out[threadIdx.x] = data[63 - threadIdx.x]; // signals_relaxed: race
    }
}

__global__ void releases_and_acquires(int *data, int *flag, int *out)
{
    send_atomically(data, flag, out, cuda::memory_order_release, cuda::memory_order_acquire);
}

__global__ void signals_relaxed(int *data, int *flag, int *out)
{
    send_atomically(data, flag, out, cuda::memory_order_relaxed, cuda::memory_order_relaxed);
}

// Each block hears only from the one before it, and reads what the first wrote.
__global__ void relays(int *data, volatile int *flags, int *out)
{
    if (blockIdx.x == 0)
        *data = 42;
    else
        while (!flags[blockIdx.x - 1])
            continue;
    __threadfence();
    out[blockIdx.x] = *data;
    flags[blockIdx.x] = 1;
}

template <Fence kind> __device__ void count_under(int *lock, int *count)
{
    while (atomicCAS(lock, 0, 1) != 0)
        continue;
    fence<kind>();
    // locks_unfenced: race | flag or lock
    // takes_different_locks: race
    *count += 1;
    fence<kind>();
    atomicExch(lock, 0);
}

__global__ void locks(int *lock, int *count)
{
    count_under<DEVICE>(lock, count);
}

__global__ void locks_unfenced(int *lock, int *count)
{
    count_under<NONE>(lock, count);
}

__global__ void takes_different_locks(int *lock, int *count)
{
    count_under<DEVICE>(lock + blockIdx.x, count);
}

template <Fence kind, class Partial> __device__ void sum_in_last_block(Partial *partial, unsigned *tickets, int *out)
{
    __shared__ bool is_last;
    partial[INDEX] = INDEX;
    fence<kind>();
    __syncthreads();
    if (threadIdx.x == 0)
        is_last = atomicInc(tickets, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    if (is_last)
#pragma unroll 1
        for (int block = 0; block < gridDim.x; block++)
            // takes_ticket_unfenced: race | __threadfence
            out[threadIdx.x] += partial[block * blockDim.x + threadIdx.x];
}

__global__ void takes_ticket(int *partial, unsigned *tickets, int *out)
{
    sum_in_last_block<DEVICE>(partial, tickets, out);
}

__global__ void resets_tickets(unsigned *tickets)
{
    if (atomicAdd(tickets, 1) == gridDim.x - 1)
        *tickets = 0;
}

__global__ void takes_last_index_for_last_block(int *total, int *out)
{
    atomicAdd(total, 1);
    if (blockIdx.x == gridDim.x - 1)
        *out = *total; // takes_last_index_for_last_block: race | plain and atomic
}

__global__ void takes_ticket_unfenced(volatile int *partial, unsigned *tickets, int *out)
{
    sum_in_last_block<NONE>(partial, tickets, out);
}

__global__ void syncs_grid(int *data)
{
    for (int round = 0; round < 3; round++) {
        int next = data[(INDEX + 64) % 256];
        cooperative_groups::this_grid().sync();
        data[INDEX] = next + 1;
        cooperative_groups::this_grid().sync();
    }
}

__global__ void syncs_grid_too_seldom(int *data)
{
    for (int round = 0; round < 3; round++) {
        int next = data[(INDEX + 64) % 256]; // syncs_grid_too_seldom: race
        cooperative_groups::this_grid().sync();
        data[INDEX] = next + 1; // syncs_grid_too_seldom: race
    }
}

__global__ void produces(int *data)
{
    data[INDEX] = INDEX;
}

__global__ void consumes_unordered(const int *data, int *out)
{
    out[INDEX] = data[INDEX];
}

__global__ void consumes_after_event(const int *data, int *out)
{
    out[INDEX] = data[INDEX];
}

__global__ void consumes_after_host_waits(const int *data, int *out)
{
    out[INDEX] = data[INDEX];
}

__global__ void fills_alternate_elements(int *data, int first)
{
    data[2 * INDEX + first] = INDEX;
}

__global__ void adds_from_two_streams(int *count)
{
    atomicAdd(count, 1);
}

__global__ void is_fetched_too_early(int *data)
{
    data[INDEX] = INDEX;
}

static void use_streams()
{
    cudaStream_t first, second;
    cudaEvent_t event;
    cudaStreamCreate(&first);
    cudaStreamCreate(&second);
    cudaEventCreate(&event);
    int *data = zeros(64), *out = zeros(64), *count = zeros(1), *host;
    cudaMallocHost(&host, 64 * sizeof(int));

    produces<<<1, 64, 0, first>>>(data);
    consumes_unordered<<<1, 64, 0, second>>>(data, out); // consumes_unordered: race | produces | cudaStreamWaitEvent
    cudaDeviceSynchronize();

    produces<<<1, 64, 0, first>>>(data);
    cudaEventRecord(event, first);
    cudaStreamWaitEvent(second, event);
    consumes_after_event<<<1, 64, 0, second>>>(data, out);
    produces<<<1, 64>>>(data); // the default stream waits for the others, and they for it
    produces<<<1, 64, 0, first>>>(data);
    cudaStreamSynchronize(first);
    consumes_after_host_waits<<<1, 64, 0, second>>>(data, out);
    cudaDeviceSynchronize();

    fills_alternate_elements<<<1, 32, 0, first>>>(data, 0);
    fills_alternate_elements<<<1, 32, 0, second>>>(data, 1);
    adds_from_two_streams<<<1, 32, 0, first>>>(count);
    adds_from_two_streams<<<1, 32, 0, second>>>(count);
    cudaDeviceSynchronize();

    is_fetched_too_early<<<1, 64, 0, first>>>(data);
    cudaMemcpyAsync(host, data, 256, cudaMemcpyDeviceToHost, second); // is_fetched_too_early: race | the copy at
    cudaDeviceSynchronize();
}

int main()
{
    sends_fenced<<<2, 32>>>(zeros(1), zeros(1), zeros(1));
    sends_within_block<<<1, 64>>>(zeros(1), zeros(1), zeros(1));
    sends_unfenced<<<2, 32>>>(zeros(1), zeros(1), zeros(1));
    receives_unfenced<<<2, 32>>>(zeros(1), zeros(1), zeros(1));
    fences_too_narrowly<<<2, 32>>>(zeros(1), zeros(1), zeros(1));
    releases_and_acquires<<<2, 64>>>(zeros(64), zeros(1), zeros(64));
    signals_relaxed<<<2, 64>>>(zeros(64), zeros(1), zeros(64));
    relays<<<8, 1>>>(zeros(1), zeros(8), zeros(8));
    locks<<<3, 64>>>(zeros(1), zeros(1));
    locks_unfenced<<<3, 1>>>(zeros(1), zeros(1));
    takes_different_locks<<<2, 1>>>(zeros(2), zeros(1));
    takes_ticket<<<4, 64>>>(fresh(256), zeros<unsigned>(1), zeros(64));
    resets_tickets<<<4, 1>>>(zeros<unsigned>(1));
    takes_last_index_for_last_block<<<4, 1>>>(zeros(1), zeros(1));
    takes_ticket_unfenced<<<4, 64>>>(fresh(256), zeros<unsigned>(1), zeros(64));
    for (auto kernel : {syncs_grid, syncs_grid_too_seldom}) {
        int *data = ramp(256);
        void *arguments[] = {&data};
        cudaLaunchCooperativeKernel((void *)kernel, 4, 64, arguments);
    }
    use_streams();
    return finish();
}
