// flags: --default-stream per-thread -rdc=true
#include "show.h"

#include <atomic>
#include <cooperative_groups.h>
#include <thread>
#include <vector>

enum { N = 128, THREADS = 6 };

__global__ void advance(int *values, int step)
{
    values[threadIdx.x] = values[threadIdx.x] * 3 + step + threadIdx.x;
}

__global__ void rotate(int *values)
{
    auto grid = cooperative_groups::this_grid();
    for (int turn = 0; turn < 3; turn++) {
        int taken = values[(grid.thread_rank() + 33) % N];
        grid.sync();
        values[grid.thread_rank()] = taken + turn;
        grid.sync();
    }
}

static void work(int step, unsigned *result)
{
    int *device, host[N];
    MUST(cudaMalloc(&device, sizeof host));
    MUST(cudaMemset(device, 0, sizeof host));
    for (int turn = 0; turn < 50; turn++)
        advance<<<1, N>>>(device, step);
    void *arguments[] = {&device};
    MUST(cudaLaunchCooperativeKernel(rotate, 4, N / 4, arguments));
    MUST(cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost));
    MUST(cudaFree(device));
    *result = digest(host, N) + cudaGetLastError();
}

static std::atomic<int> stage;

// Returns only once another thread has made a call of its own.
static void wait_for_other(cudaStream_t, cudaError_t status, void *)
{
    stage = 1 + status;
    while (stage != 2)
        std::this_thread::yield();
}

int main()
{
    cudaSetDevice(9); // an error that is this thread's alone
    unsigned results[THREADS];
    std::vector<std::thread> threads;
    for (int i = 0; i < THREADS; i++)
        threads.emplace_back(work, i, &results[i]);
    for (int i = 0; i < THREADS; i++) {
        threads[i].join();
        VALUE(results[i]);
    }
    SHOW(cudaGetLastError());

    std::thread other([] {
        int count;
        while (stage != 1)
            std::this_thread::yield();
        MUST(cudaGetDeviceCount(&count));
        stage = 2;
    });
    MUST(cudaStreamAddCallback(0, wait_for_other, nullptr, 0));
    SHOW(cudaStreamSynchronize(0));
    other.join();

    // Unlike the legacy stream, a thread's own can be captured.
    cudaGraph_t graph;
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamEndCapture(cudaStreamPerThread, &graph));
}
