// Prints the library's inline arithmetic as the host and a kernel compute it. No compiler flag may change a line.
// flags.txt is what an H200 printed, in a default build and with --use_fast_math.
#include <samebits.h>
#include <stdio.h>

enum { COUNT = 256, RESULTS = 8 };

// Each sum has a product beside it, for a compiler to fuse if it can.
__host__ __device__ void compute(const double *x, const float *small, int i, double *out)
{
    double a = x[i], b = x[(i + 1) % COUNT];
    out[0] = sb_mul(a, b) - sb_mul(b, a);
    out[1] = sb_add(a * b, -sb_mul(a, b));
    out[2] = sb_widen(sb_addf(sb_mulf(small[i], 0.3F), small[i]));
    sb_dd d = a;
    d = d * b + 0.1;
    d /= 3 - d * d;
    d = sqrt(fabs(d)) - d;
    out[3] = (double)d;
    out[4] = d.lo;
    sb_accumulator own = {};
    sb_accumulator_add_product(&own, a, b);
    sb_accumulator_add(&own, -a * b);
    out[5] = sb_accumulator_round(&own);
    out[6] = (sb_dd_from(a) / 0.0 * 0.0).hi;
    out[7] = d < d.hi;
}

__global__ void run(const double *x, const float *small, double *out, sb_accumulator *total, sb_compact *bins)
{
    __shared__ sb_accumulator block_total;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0)
        block_total = {};
    __syncthreads();
    compute(x, small, i, out + RESULTS * i);
    atomicAdd(&block_total, x[i]);
    atomicAdd(&block_total, i % 2 ? 1 : -1);
    atomicAdd(&bins[i % 2], small[i]);
    __syncthreads();
    if (threadIdx.x == 0)
        sb_accumulator_atomic_merge(total, &block_total);
}

static void show(const char *side, const double *out)
{
    sb_uint64 hash = 0;
    for (int i = 0; i < COUNT * RESULTS; i++)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + sb_to_bits(out[i]);
    printf("%s %016llx\n", side, hash);
}

int main()
{
    struct state {
        double x[COUNT], out[COUNT * RESULTS];
        float small[COUNT];
        sb_accumulator total;
        sb_compact bins[2];
    } * s;
    cudaMallocManaged(&s, sizeof *s);
    *s = {};
    static double on_cpu[COUNT * RESULTS];
    for (sb_uint64 i = 0; i < COUNT; i++) {
        s->x[i] = sb_from_bits((i % 2) << 63 | (1003 + i * 7 % 40) << 52 | i * 0x9e3779b97f4a7c15 >> 12);
        s->small[i] = sb_from_bitsf(i * i * i);
    }
    for (int i = 0; i < COUNT; i++)
        compute(s->x, s->small, i, on_cpu + RESULTS * i);
    run<<<4, COUNT / 4>>>(s->x, s->small, s->out, &s->total, s->bins);
    if (cudaDeviceSynchronize())
        return 1;
    show("cpu", on_cpu);
    show("gpu", s->out);
    printf("totals %a %a %a\n", sb_accumulator_round(&s->total), sb_compact_round(s->bins),
           sb_compact_round(s->bins + 1));
}
