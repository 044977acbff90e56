// Constant, shared, local and heap memory, generic pointers to them, and asynchronous copies.
#include "show.cuh"

__constant__ unsigned primes[8] = {2, 3, 5, 7, 11, 13, 17, 19};
__constant__ short from_host[16];
__device__ __align__(16) unsigned table[512];
__device__ unsigned *into_table = &table[5];

__device__ unsigned constants(unsigned thread)
{
    return primes[thread % 8] * from_host[scramble(thread) % 16];
}

__device__ unsigned initialized_pointer(unsigned thread)
{
    return into_table[thread];
}

__device__ unsigned dynamic_shared(unsigned thread)
{
    extern __shared__ unsigned dynamic[];
    __shared__ unsigned char fixed[67];
    unsigned size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    dynamic[threadIdx.x] = scramble(thread);
    fixed[threadIdx.x] = thread;
    __syncthreads();
    return dynamic[63 - threadIdx.x] + fixed[threadIdx.x ^ 1] + size;
}

__device__ __noinline__ unsigned describe(const unsigned *pointer)
{
    return *pointer << 4 | __isGlobal(pointer) << 3 | __isShared(pointer) << 2 | __isConstant(pointer) << 1 |
           __isLocal(pointer);
}

__device__ unsigned generic_pointers(unsigned thread)
{
    __shared__ unsigned shared[64];
    unsigned local[4] = {thread, thread + 1, thread + 2, thread + 3};
    shared[threadIdx.x] = 3 * thread;
    const unsigned *choices[] = {&table[thread], &shared[threadIdx.x], &primes[thread % 8], &local[thread / 4 % 4]};
    return describe(choices[thread % 4]);
}

__device__ unsigned narrow_and_vector_loads(unsigned thread)
{
    uint4 four = ((const uint4 *)table)[thread];
    return four.x + 3 * four.y + 5 * four.z + 7 * four.w + ((const signed char *)table)[thread] +
           __ldg((const short *)table + thread);
}

__device__ unsigned copy_with_zero_fill(unsigned thread)
{
    __shared__ uint4 box[64];
    box[threadIdx.x] = make_uint4(~0u, ~0u, ~0u, ~0u);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.commit_group; cp.async.wait_group 0;" ::"r"(
                     (unsigned)__cvta_generic_to_shared(&box[threadIdx.x])),
                 "l"(__cvta_generic_to_global(&table[4 * thread])), "r"(thread % 17)
                 : "memory");
    __syncthreads();
    uint4 four = box[threadIdx.x ^ 1];
    return four.x + 3 * four.y + 5 * four.z + 7 * four.w;
}

__device__ unsigned copy_or_ignore(unsigned thread)
{
    __shared__ unsigned box[64];
    box[threadIdx.x] = ~0u;
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 4, p; cp.async.wait_all; }" ::"r"(
            (unsigned)__cvta_generic_to_shared(&box[threadIdx.x])),
        "l"(__cvta_generic_to_global(&table[thread])), "r"(thread % 3)
        : "memory");
    return box[threadIdx.x];
}

__device__ unsigned heap(unsigned thread)
{
    unsigned count = 1 + thread % 7, sum = 0;
    volatile unsigned *block = (unsigned *)malloc(count * sizeof(unsigned));
    for (unsigned i = 0; i < count; i++)
        block[i] = scramble(thread + i);
    __syncthreads();
    for (unsigned i = 0; i < count; i++)
        sum += block[i];
    sum += (size_t)block % 16;
    free((void *)block);
    return sum;
}

int main()
{
    short shorts[16];
    unsigned words[512];
    for (unsigned i = 0; i < 512; i++)
        shorts[i % 16] = words[i] = scramble(i);
    check(cudaMemcpyToSymbol(from_host, shorts, sizeof shorts));
    check(cudaMemcpyToSymbol(table, words, sizeof words));
    SHOW(constants);
    SHOW(initialized_pointer);
    SHOW(dynamic_shared, 2, 64, 256);
    SHOW(generic_pointers);
    SHOW(narrow_and_vector_loads);
    SHOW(copy_with_zero_fill);
    SHOW(copy_or_ignore);
    SHOW(heap);
}
