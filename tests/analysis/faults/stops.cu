// Faults that stop the kernel, and with it every later launch: the argument chooses one.
#include "support.cuh"

#include <string>

__global__ void stores(int *out)
{
    out[threadIdx.x] = 1;
}

__global__ void loads_vectors(const int *in, int4 *out)
{
    out[threadIdx.x] = ((const int4 *)in)[threadIdx.x];
}

__global__ void follows(int **pointers)
{
    *pointers[threadIdx.x] = 1;
}

__global__ void waits_apart()
{
    asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32));
}

int main(int, char **arguments)
{
    std::string which = arguments[1];
    std::vector<int> host(32);
    if (which == "null")
        stores<<<1, 32>>>(nullptr);
    if (which == "host")
        stores<<<1, 32>>>(host.data());
    if (which == "far")
        stores<<<1, 32>>>(zeros(32) + (1 << 30));
    if (which == "misaligned")
        loads_vectors<<<1, 4>>>(zeros(32) + 1, zeros<int4>(4));
    if (which == "unwritten")
        follows<<<1, 32>>>(fresh<int *>(32));
    if (which == "stuck")
        waits_apart<<<1, 64>>>();
    return finish();
}
