// What the IR carries without understanding it, or with more than it understands.
#include <cooperative_groups.h>
#include <cuda/annotated_ptr>
#include <cuda_pipeline.h>
#include <mma.h>

using namespace nvcuda;

__global__ void tiles(const half *a, const half *b, float *c)
{
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> left;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> right;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> total;
    wmma::fill_fragment(total, 0);
    wmma::load_matrix_sync(left, a, 16), wmma::load_matrix_sync(right, b, 16);
    wmma::mma_sync(total, left, right, total);
    wmma::store_matrix_sync(c, total, 16, wmma::mem_row_major);
}

__global__ void sampled(cudaTextureObject_t texture, cudaSurfaceObject_t surface, float x)
{
    surf2Dwrite(tex2D<float4>(texture, x, threadIdx.x).y * x + 1, surface, 4 * threadIdx.x, 0);
}

__global__ void __cluster_dims__(2, 1, 1) clustered(int *out)
{
    __shared__ int own;
    auto cluster = cooperative_groups::this_cluster();
    own = cluster.block_rank();
    cluster.sync();
    out[own] = *cluster.map_shared_rank(&own, own ^ 1);
    cluster.sync();
}

__global__ void __launch_bounds__(128, 4) hinted(const float *in, float *out)
{
    __shared__ float4 staged[128];
    __pipeline_memcpy_async(staged + threadIdx.x, (const float4 *)in + threadIdx.x, 16);
    __pipeline_commit(), __pipeline_wait_prior(0);
    cuda::annotated_ptr<const float, cuda::access_property::streaming> streamed(in);
    asm volatile("prefetch.global.L2 [%0];" ::"l"(in + 512));
    __stcs(out + threadIdx.x, __ldlu(in + 1) * streamed[threadIdx.x] + staged[threadIdx.x].z);
}

__global__ void swapped(unsigned __int128 *x, int *packed)
{
    x[1] = atomicExch(x, x[2]);
    asm("vmin.s32.s32.s32 %0, %1.b0, %1.h1;" : "=r"(packed[0]) : "r"(packed[1]));
}

struct shape {
    __device__ virtual float area(float x) const = 0;
};
__device__ int first = 1, *pointers[] = {&first};
__global__ void indirect(const shape *s, float *out) { *out = s->area(*out) + *pointers[threadIdx.x]; }
