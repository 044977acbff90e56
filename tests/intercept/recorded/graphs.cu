#include "show.h"

enum { N = 64 };

static int *a, *b, *host, calls;
static cudaStream_t first, second;
static cudaEvent_t forked, joined;

__global__ void advance(int *values, int step)
{
    values[threadIdx.x] = values[threadIdx.x] * 3 + step + threadIdx.x;
}

__global__ void add(int *to, const int *from)
{
    to[threadIdx.x] += from[threadIdx.x];
}

static void note(void *step)
{
    calls = calls * 10 + (int)(size_t)step;
}

static cudaGraph_t diamond(int step)
{
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    MUST(cudaMemsetAsync(b, 1, N * sizeof *b, first));
    MUST(cudaEventRecord(forked, first));
    MUST(cudaStreamWaitEvent(second, forked));
    advance<<<1, N, 0, first>>>(a, step);
    advance<<<1, N, 0, second>>>(b, step + 1);
    MUST(cudaEventRecord(joined, second));
    MUST(cudaStreamWaitEvent(first, joined));
    add<<<1, N, 0, first>>>(a, b);
    MUST(cudaMemcpyAsync(host, a, N * sizeof *a, cudaMemcpyDeviceToHost, first));
    MUST(cudaLaunchHostFunc(first, note, (void *)(size_t)step));
    MUST(cudaStreamEndCapture(first, &graph));
    return graph;
}

static void run(cudaGraphExec_t executable)
{
    MUST(cudaGraphLaunch(executable, second));
    MUST(cudaStreamSynchronize(second));
    printf("%u after calls %d\n", digest(host, N), calls);
}

static void captured()
{
    size_t nodes, edges, roots;
    cudaGraph_t graph = diamond(1), empty;
    MUST(cudaGraphGetNodes(graph, nullptr, &nodes));
    MUST(cudaGraphGetRootNodes(graph, nullptr, &roots));
    MUST(cudaGraphGetEdges(graph, nullptr, nullptr, nullptr, &edges));
    printf("%zu nodes, %zu roots, %zu edges, calls %d\n", nodes, roots, edges, calls);
    cudaGraphExec_t executable;
    cudaGraphExecUpdateResultInfo outcome;
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    run(executable);
    run(executable);
    MUST(cudaGraphExecUpdate(executable, diamond(2), &outcome));
    run(executable);
    MUST(cudaGraphCreate(&empty, 0));
    SHOW(cudaGraphExecUpdate(executable, empty, &outcome));
    VALUE(outcome.result);
}

static void built_by_hand()
{
    cudaGraph_t graph, inner;
    cudaGraphNode_t copy, kernel, child, unused;
    int step = 5;
    void *arguments[] = {&a, &step};
    cudaKernelNodeParams launch = {(void *)advance, 1, N, 0, arguments};
    MUST(cudaGraphCreate(&inner, 0));
    MUST(cudaGraphAddKernelNode(&unused, inner, nullptr, 0, &launch));
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddMemcpyNode1D(&copy, graph, nullptr, 0, host, a, N * sizeof *a, cudaMemcpyDeviceToHost));
    MUST(cudaGraphAddChildGraphNode(&child, graph, nullptr, 0, inner));
    step = 6;
    MUST(cudaGraphAddKernelNode(&kernel, graph, &child, 1, &launch));
    MUST(cudaGraphAddDependencies(graph, &kernel, &copy, nullptr, 1));
    SHOW(cudaGraphAddDependencies(graph, &kernel, &copy, nullptr, 1));
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph));
    run(executable);
    step = 7;
    MUST(cudaGraphExecKernelNodeSetParams(executable, kernel, &launch));
    run(executable);
    MUST(cudaGraphNodeSetEnabled(executable, kernel, 0));
    run(executable);
    MUST(cudaGraphAddDependencies(graph, &copy, &child, nullptr, 1));
    SHOW(cudaGraphInstantiate(&executable, graph));
}

static void with_its_own_memory()
{
    int *scratch;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    MUST(cudaMallocAsync(&scratch, N * sizeof *a, first));
    MUST(cudaMemsetAsync(scratch, 2, N * sizeof *a, first));
    add<<<1, N, 0, first>>>(a, scratch);
    MUST(cudaFreeAsync(scratch, first));
    MUST(cudaMemcpyAsync(host, a, N * sizeof *a, cudaMemcpyDeviceToHost, first));
    MUST(cudaStreamEndCapture(first, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    run(executable);
    run(executable);
}

#define WHILE_CAPTURING(call)                                                                                          \
    MUST(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));                                                  \
    SHOW(call);                                                                                                        \
    SHOW(cudaStreamEndCapture(first, &graph))

static cudaError_t fork_for_good()
{
    MUST(cudaEventRecord(forked, first));
    MUST(cudaStreamWaitEvent(second, forked));
    return cudaMemsetAsync(b, 0, 4, second);
}

static void misuse()
{
    cudaGraph_t graph;
    void *more;
    SHOW(cudaStreamEndCapture(first, &graph));
    SHOW(cudaStreamBeginCapture(cudaStreamLegacy, cudaStreamCaptureModeGlobal));
    WHILE_CAPTURING(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    WHILE_CAPTURING(cudaStreamSynchronize(first));
    WHILE_CAPTURING(cudaDeviceSynchronize());
    WHILE_CAPTURING(cudaMalloc(&more, 4));
    WHILE_CAPTURING(cudaMemcpy(host, a, 4, cudaMemcpyDeviceToHost));
    WHILE_CAPTURING(fork_for_good());
}

int main()
{
    MUST(cudaMalloc(&a, N * sizeof *a));
    MUST(cudaMalloc(&b, N * sizeof *b));
    MUST(cudaMallocHost(&host, N * sizeof *host));
    MUST(cudaMemset(a, 0, N * sizeof *a));
    MUST(cudaStreamCreate(&first));
    MUST(cudaStreamCreate(&second));
    MUST(cudaEventCreate(&forked));
    MUST(cudaEventCreate(&joined));
    captured();
    built_by_hand();
    with_its_own_memory();
    misuse();
}
