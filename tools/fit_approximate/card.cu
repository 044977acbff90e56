// Runs the approximate instructions on the card, for measure.py. Each function returns CUDA's error code.
#include "../../tests/semantics/approximate_trials.h"

#define RUN_HALF(spelling) "{.reg .b16 a, d; cvt.u16.u64 a, %1; " spelling " d, a; cvt.u64.u16 %0, d;}"
#define RUN_WORD(spelling) "{.reg .b32 a, d; cvt.u32.u64 a, %1; " spelling " d, a; cvt.u64.u32 %0, d;}"
#define RUN_PAIR(spelling) "{.reg .b32 a, b, d; mov.b64 {a, b}, %1; " spelling " d, a, b; cvt.u64.u32 %0, d;}"
#define RUN_DOUBLE(spelling) spelling " %0, %1;"
#define RUN_HIGH_WORD RUN_DOUBLE

enum { GRID = 1024, THREADS = 256 };

// `form` is the line of the form in its file.
static __device__ uint64_t run(int form, uint32_t trial)
{
    uint64_t result = 0;
    switch (form) {
#define FORM(spelling, op, rounding, ftz, type, kind, blocks)                                                          \
    case __LINE__:                                                                                                     \
        asm volatile(RUN_##kind(spelling) : "=l"(result) : "l"(operands_of_trial(kind, trial)));                       \
        break;
#include "../../tests/semantics/approximate_forms.def"
#undef FORM
    }
    return result;
}

static __global__ void store_results(int form, uint32_t first, uint32_t stride, uint32_t count, uint64_t *results)
{
    for (uint32_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += GRID * THREADS)
        results[i] = run(form, first + i * stride);
}

static __global__ void sum_digests(int form, int block, unsigned long long *hash)
{
    uint32_t count = block < 0 ? SAMPLE_TRIALS : BLOCK_TRIALS;
    unsigned long long sum = 0;
    for (uint32_t i = blockIdx.x * THREADS + threadIdx.x; i < count; i += GRID * THREADS) {
        uint32_t trial = block < 0 ? sample_trial(i) : (uint32_t)block * BLOCK_TRIALS + i;
        sum += digest(trial, run(form, trial));
    }
    atomicAdd(hash, sum);
}

// Gives `launch` `count` zeroed words on the card, and copies them back.
template <typename Launch> static int collect(uint64_t *words, size_t count, Launch launch)
{
    uint64_t *device;
    if (cudaMalloc(&device, count * sizeof *device) == cudaSuccess) {
        cudaMemset(device, 0, count * sizeof *device);
        launch(device);
        cudaMemcpy(words, device, count * sizeof *device, cudaMemcpyDeviceToHost);
        cudaFree(device);
    }
    return cudaGetLastError();
}

extern "C" int card_results(int form, uint32_t first, uint32_t stride, uint32_t count, uint64_t *results)
{
    return collect(results, count,
                   [&](uint64_t *device) { store_results<<<GRID, THREADS>>>(form, first, stride, count, device); });
}

// The sample's hash, then one for each block.
extern "C" int card_hashes(int form, int blocks, uint64_t *hashes)
{
    return collect(hashes, blocks + 1, [&](uint64_t *device) {
        for (int block = -1; block < blocks; block++)
            sum_digests<<<GRID, THREADS>>>(form, block, (unsigned long long *)device + block + 1);
    });
}
