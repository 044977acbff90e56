// Atomics whose order may or may not show in a result. The argument chooses a case. A line that ends in the names of
// cases is where those must be reported.
#include <cstdlib>
#include <cstring>

#define CASE(name) if (!strcmp(argv[1], name))
#define RUN(kernel, ...) kernel<<<N / 128, 128>>>(__VA_ARGS__)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

enum { N = 512 };

__global__ void compact(const int *in, int *count, int *out)
{
    if (in[INDEX] % 3 == 0)
        out[atomicAdd(count, 1)] = in[INDEX]; // compacted weighted compacted-twice copied
}

__global__ void weigh(const int *list, const int *count, int *total, bool by_place)
{
    if (INDEX < *count)
        atomicAdd(total, list[INDEX] * (by_place ? INDEX : 1));
}

__global__ void rank_in_block(const int *in, int *out)
{
    __shared__ int bins[8];
    if (threadIdx.x < 8)
        bins[threadIdx.x] = 0;
    __syncthreads();
    out[INDEX] = atomicAdd(&bins[in[INDEX] % 8], 1); // ranked
}

__global__ void claim(const int *in, int *owner)
{
    atomicMax(&owner[N - 1], in[INDEX]);
    atomicCAS(&owner[in[INDEX] % 64], 0, INDEX + 1); // claimed
}

__global__ void take_work(const int *in, int *next, int *out)
{
    for (int job; (job = atomicAdd(next, 1)) < N;)
        out[job] = in[job] * in[job];
}

__global__ void greatest(const int *in, int *best)
{
    for (int old = 0, seen; old < in[INDEX] && (seen = atomicCAS(best, old, in[INDEX])) != old;)
        old = seen;
}

__global__ void count_distinct(const int *in, int *seen, int *count)
{
    if (atomicExch(&seen[in[INDEX] % N], 1) == 0)
        atomicAdd(count, 1);
}

static int *zeros()
{
    int *p;
    cudaMalloc(&p, N * sizeof *p);
    cudaMemset(p, 0, N * sizeof *p);
    return p;
}

int main(int, char **argv)
{
    int host[N], *in = zeros(), *count = zeros(), *list = zeros(), *out = zeros();
    for (int i = 0; i < N; i++)
        host[i] = 1 + i * i % 1009;
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    CASE("compacted") RUN(compact, in, count, out);
    CASE("compacted-twice") RUN(compact, in, count, list), RUN(compact, list, count + 1, out);
    CASE("copied") RUN(compact, in, count, list), cudaMemcpy(out, list, sizeof host, cudaMemcpyDeviceToDevice);
    CASE("weighted") RUN(compact, in, count, list), RUN(weigh, list, count, out, true);
    CASE("ranked") RUN(rank_in_block, in, out);
    CASE("claimed") RUN(claim, in, out);

    CASE("summed") RUN(compact, in, count, list), RUN(weigh, list, count, out, false);
    CASE("counted") RUN(compact, in, out, list);
    CASE("cleared") RUN(compact, in, count, out), cudaMemset(out, 0, sizeof host);
    CASE("work-queue") RUN(take_work, in, count, out);
    CASE("greatest") RUN(greatest, in, out);
    CASE("distinct") RUN(count_distinct, in, list, out);
    cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
}
