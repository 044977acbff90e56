// For `run --as cpu --on gpu` on a real card: what a module must keep when it is replaced, and the engine cannot run.
// It prints a count of 0 on each line. Build it with -lcublas, both with -rdc=true and without.
#include <cmath>
#include <cooperative_groups.h>
#include <cstdio>
#include <cublas_v2.h>

enum { COUNT = 1024, KEPT = 20 };

__managed__ float given[COUNT], got[COUNT];
__constant__ float scale = 1.7f;

// So much is live across the calls that a full block has no registers to spare.
__host__ __device__ static float crowded(float x)
{
    double kept[KEPT], total = 0;
    for (int i = 0; i < KEPT; i++)
        kept[i] = given[i] / (x + i);
    double power = pow((double)x, 1.3) + tan((double)x);
    for (int i = 0; i < KEPT; i++)
        total = total * power + kept[i];
    return (float)log(fabs(total));
}

__global__ void full_block()
{
    got[threadIdx.x] = crowded(given[threadIdx.x]);
}

__global__ void textured(cudaTextureObject_t texture)
{
    float x = tex1Dfetch<float>(texture, threadIdx.x);
    got[threadIdx.x] = x * scale - sinf(x);
}

__device__ float doubled(float x)
{
    return x * x - 0.3f;
}
__device__ float (*chosen)(float) = doubled;

__global__ void cooperating()
{
    float *own = (float *)malloc(sizeof *own);
    *own = chosen(given[blockIdx.x * blockDim.x + threadIdx.x]);
    cooperative_groups::this_grid().sync();
    got[blockIdx.x * blockDim.x + threadIdx.x] = *own;
    free(own);
}

__global__ void in_graph()
{
    got[threadIdx.x] = given[threadIdx.x] * scale + 0.1f;
    got[threadIdx.x] += threadIdx.x > COUNT ? erff(given[0]) : 0;
}

#ifdef __CUDACC_RDC__
__global__ void parent(cudaTextureObject_t texture)
{
    textured<<<1, COUNT>>>(texture);
}
#endif

template <class F> static void compare(const char *name, F expected)
{
    cudaError_t error = cudaGetLastError();
    error = error ? error : cudaDeviceSynchronize();
    int differ = 0;
    for (int i = 0; !error && i < COUNT; i++)
        differ += got[i] != expected(given[i]);
    printf("%d differ: %s, %s\n", error ? COUNT : differ, name, cudaGetErrorName(error));
}

int main()
{
    for (int i = 0; i < COUNT; i++)
        given[i] = 0.1f + i / 97.0f;
    full_block<<<1, COUNT>>>();
    compare("a full block", crowded);

    cudaResourceDesc resource = {cudaResourceTypeLinear};
    cudaMalloc(&resource.res.linear.devPtr, sizeof given);
    cudaMemcpy(resource.res.linear.devPtr, given, sizeof given, cudaMemcpyDefault);
    resource.res.linear.desc = cudaCreateChannelDesc<float>();
    resource.res.linear.sizeInBytes = sizeof given;
    cudaTextureDesc reading = {};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &reading, NULL);
    textured<<<1, COUNT>>>(texture);
    compare("a texture", [](float x) { return x * 1.7f - sinf(x); });

    cudaLaunchCooperativeKernel((void *)cooperating, 8, COUNT / 8, NULL);
    compare("a grid's barrier, the heap and a pointer to a function", [](float x) { return x * x - 0.3f; });

#ifdef __CUDACC_RDC__
    parent<<<1, 1>>>(texture);
    compare("a launch from a kernel", [](float x) { return x * 1.7f - sinf(x); });
#endif

    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t ready;
    cudaKernelNodeParams launch = {(void *)in_graph, 1, COUNT};
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, NULL, 0, &launch);
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, 0);
    compare("a graph", [](float x) { return x * 1.7f + 0.1f; });

    cublasHandle_t blas;
    cublasCreate(&blas);
    cublasScopy(blas, COUNT, given, 1, got, 1);
    compare("cuBLAS", [](float x) { return x; });
}
