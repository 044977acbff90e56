// Work in several streams. The first argument chooses a case; tests/analysis/test_streams.py gives the verdict of CUDA's manual.
// clang-format off
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <thread>

__global__ void put(int *to) { to[threadIdx.x] = threadIdx.x; }
__global__ void twice(int *values) { values[threadIdx.x] *= 2; }
__global__ void add(int *sum, const int *one, const int *other) { sum[threadIdx.x] = one[threadIdx.x] + other[threadIdx.x]; }
__global__ void alternate(int *to) { to[2 * (blockIdx.x * blockDim.x + threadIdx.x)] = 1; }

enum { BYTES = 128, LONG = 8192 };
static int *a, *b, *c, *wide, *pinned, *managed, *pooled, host[32];
static cudaStream_t s, t, u;
static cudaEvent_t event;
static std::atomic<int> done;

#define PUT(stream, to) put<<<1, 32, 0, stream>>>(to)
#define TWICE(stream, values) twice<<<1, 32, 0, stream>>>(values)
#define ADD(stream) add<<<1, 32, 0, stream>>>(c, a, b)
#define CASE(name) if (!strcmp(words[1], name) && ++found)

static void follow(cudaStream_t earlier, cudaStream_t later)
{
    cudaEventRecord(event, earlier);
    cudaStreamWaitEvent(later, event);
}

static void signal(void *) { done = 1; }

// Captures work in s and in t, which branches off it.
template <typename Work> static cudaGraphExec_t capture(Work work)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    follow(s, t);
    work();
    follow(t, s);
    cudaStreamEndCapture(s, &graph);
    cudaGraphInstantiate(&executable, graph);
    return executable;
}

int main(int, char **words)
{
    int found = 0;
    for (int **array : {&a, &b, &c, &wide})
        cudaMalloc(array, LONG * 4), cudaMemset(*array, 0, LONG * 4);
    cudaMallocHost(&pinned, BYTES), cudaMallocManaged(&managed, BYTES), cudaEventCreate(&event);
    for (cudaStream_t *stream : {&s, &t, &u})
        cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking);
    PUT(0, c);
    cudaDeviceSynchronize();

    CASE("recorded-again") { PUT(s, a); cudaEventRecord(event, s); PUT(t, b); follow(t, u); ADD(u); }
    CASE("recorded-again-after-wait") { PUT(s, a); follow(s, u); PUT(t, b); follow(t, u); ADD(u); }
    CASE("new-event") { PUT(s, a); cudaEventRecord(event, s); cudaEventDestroy(event); cudaEventCreate(&event); PUT(t, b); follow(t, u); ADD(u); }
    CASE("new-stream") { PUT(s, a); cudaStreamDestroy(s); cudaStreamCreate(&s); TWICE(s, a); }
    CASE("new-stream-after-event") { PUT(s, a); cudaEventRecord(event, s); cudaEventDestroy(event); cudaStreamCreate(&t); TWICE(t, a); }
    CASE("event-outlives-stream") { PUT(s, a); cudaEventRecord(event, s); cudaStreamDestroy(s); cudaStreamWaitEvent(t, event); TWICE(t, a); }
    CASE("two-heirs") { PUT(s, a); cudaEventRecord(event, s); cudaStreamDestroy(s); cudaStreamWaitEvent(t, event); cudaStreamWaitEvent(u, event); TWICE(t, a); TWICE(u, a); }
    CASE("through-a-third") { PUT(s, a); follow(s, t); follow(t, u); TWICE(u, a); }
    CASE("own-default-streams") { std::thread([] { PUT(cudaStreamPerThread, a); }).join(); std::thread([] { TWICE(cudaStreamPerThread, a); }).join(); }
    CASE("own-default-stream-and-legacy") { std::thread([] { PUT(cudaStreamPerThread, a); }).join(); TWICE(0, a); }

    CASE("pageable-upload") { cudaMemcpy(a, host, BYTES, cudaMemcpyHostToDevice); TWICE(s, a); }
    CASE("before-pageable-upload") { PUT(0, b); cudaMemcpy(a, host, BYTES, cudaMemcpyHostToDevice); TWICE(s, b); }
    CASE("pinned-upload") { cudaMemcpy(a, pinned, BYTES, cudaMemcpyHostToDevice); TWICE(s, a); }
    CASE("managed-upload") { cudaMemcpy(managed, host, BYTES, cudaMemcpyDefault); TWICE(s, managed); }
    CASE("device-copy") { cudaMemcpy(a, b, BYTES, cudaMemcpyDeviceToDevice); TWICE(s, b); }
    CASE("device-fill") { cudaMemset(a, 0, BYTES); TWICE(s, a); }
    CASE("pinned-fill") { cudaMemset(pinned, 0, BYTES); TWICE(s, pinned); }
    CASE("managed-fill") { cudaMemset(managed, 0, BYTES); TWICE(s, managed); }
    CASE("pinned-fill-async") { cudaMemsetAsync(pinned, 0, BYTES); TWICE(s, pinned); }
    CASE("through-pinned") { cudaMemcpyAsync(pinned, a, BYTES, cudaMemcpyDefault, s); cudaMemcpyAsync(b, pinned, BYTES, cudaMemcpyDefault, t); }
    CASE("pinned-to-pageable") { cudaMemcpyAsync(pinned, a, BYTES, cudaMemcpyDefault, s); cudaMemcpy(host, pinned, BYTES, cudaMemcpyDefault); }
    CASE("pinned-halves") { cudaMemcpyAsync(pinned, a, 64, cudaMemcpyDefault, s); cudaMemcpyAsync(b, pinned + 16, 64, cudaMemcpyDefault, t); }

    CASE("used-before-allocation") { cudaMallocAsync(&pooled, BYTES, s); PUT(t, pooled); }
    CASE("freed-before-use") { cudaMallocAsync(&pooled, BYTES, s); PUT(s, pooled); cudaFreeAsync(pooled, t); }
    CASE("freed-by-host") { cudaMallocAsync(&pooled, BYTES, s); PUT(s, pooled); cudaFree(pooled); }
    CASE("free-of-pool-memory") { cudaMallocAsync(&pooled, BYTES, u); cudaStreamSynchronize(u); PUT(s, a); cudaFree(pooled); TWICE(t, a); }
    CASE("lifetime-in-order") { cudaMallocAsync(&pooled, BYTES, s); follow(s, t); PUT(t, pooled); follow(t, u); cudaFreeAsync(pooled, u); }

    CASE("host-function") { PUT(s, a); cudaLaunchHostFunc(s, signal, 0); while (!done) {} TWICE(t, a); }
    CASE("callback") { PUT(s, a); cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t, void *) { done = 1; }, 0, 0); while (!done) {} TWICE(t, a); }
    CASE("after-host-function") { cudaLaunchHostFunc(s, signal, 0); PUT(s, a); while (!done) {} TWICE(t, a); }
    CASE("stream-query") { PUT(s, a); while (cudaStreamQuery(s)) {} TWICE(t, a); }
    CASE("event-query") { PUT(s, a); cudaEventRecord(event, s); while (cudaEventQuery(event)) {} TWICE(t, a); }

    CASE("graph-in-two-streams") { auto graph = capture([] { TWICE(s, a); TWICE(t, b); }); cudaGraphLaunch(graph, s); cudaGraphLaunch(graph, u); }
    CASE("graph-and-stream") { cudaGraphLaunch(capture([] { TWICE(s, a); TWICE(t, b); }), s); TWICE(u, b); }
    CASE("two-graphs") { auto one = capture([] { PUT(s, a); PUT(t, b); }), other = capture([] { PUT(s, c); TWICE(t, a); }); cudaGraphLaunch(one, s); cudaGraphLaunch(other, u); }
    CASE("graph-with-host-node") { cudaGraphLaunch(capture([] { PUT(s, a); cudaLaunchHostFunc(s, signal, 0); PUT(t, b); PUT(t, c); TWICE(t, a); }), s); }

    CASE("far-back") { PUT(s, a); for (int i = 0; i < 500; i++) PUT(s, a + 32 + i); TWICE(t, a); }
    CASE("earlier-part-ordered") { PUT(s, a); follow(s, t); PUT(s, a + 32); TWICE(t, a); }
    CASE("middle-rewritten") { cudaMemsetAsync(a, 0, LONG * 4, s); follow(s, t); PUT(s, a + 1010); TWICE(t, a + 978); TWICE(t, a + 1042); }
    CASE("middle-rewritten-and-used") { cudaMemsetAsync(a, 0, LONG * 4, s); follow(s, t); PUT(s, a + 1010); TWICE(t, a + 1041); }
    CASE("rest-after-rewriting") { cudaMemsetAsync(a, 0, LONG * 4, s); PUT(s, a + 1010); TWICE(t, a + 1042); }
    CASE("scattered") { alternate<<<LONG / 64, 32, 0, s>>>(wide); put<<<1, 1, 0, t>>>(wide + LONG - 2); }
    CASE("interleaved") { alternate<<<LONG / 64, 32, 0, s>>>(wide); alternate<<<LONG / 64, 32, 0, t>>>(wide + 1); }
    CASE("older-reader") { ADD(s); add<<<1, 32, 0, t>>>(wide, a, b); PUT(t, a); }
    if (!found)
        return 9;
    cudaDeviceSynchronize();
    return cudaGetLastError();
}
