// Some work does not run, so what follows it sees other values than it should. Only the last kernel has a fault.
#include "support.cuh"

#include <cassert>
#include <string>

// samebits does not run this instruction.
__global__ void is_refused(int *places)
{
    asm volatile("multimem.st.relaxed.gpu.global.u32 [%0], 0;" ::"l"(places));
    places[INDEX] = INDEX + 1;
}

__global__ void stops(int *places, bool asserts)
{
    assert(!asserts || INDEX < 40);
    if (INDEX >= 40)
        __trap();
    places[INDEX] = INDEX + 1;
}

__global__ void scatters(const int *places, int *out)
{
    out[places[INDEX] - 1] = INDEX;
}

__global__ void inverts(const int *in, float *out)
{
    out[INDEX] = float(in[INDEX]) / in[63 - INDEX];
}

// Only the first half of `in` is written, and only the first half of `out` is meant to be fetched.
__global__ void triples(const int *in, int *out)
{
    out[INDEX] = 3 * in[INDEX];
}

// Leaves the rest to a later launch.
__global__ void fills_head(int *out, int n)
{
    if (INDEX < n)
        out[INDEX] = 1;
}

__global__ void races(int *total)
{
    *total += INDEX;
}

int main(int, char **arguments)
{
    std::string how = arguments[1];
    int *places = fresh(64), *half = fresh(64), *spare = fresh(64), *head = zeros(100), *total = zeros(1);
    cudaMemset(half, 0, 32 * sizeof(int));
    triples<<<1, 64>>>(half, spare);
    fills_head<<<3, 32>>>(head, 100);
    if (how == "instruction") {
        is_refused<<<1, 64>>>(places);
    } else if (how == "call") {
        cudaArray_t array;
        cudaChannelFormatDesc format = {32, 0, 0, 0, cudaChannelFormatKindSigned};
        cudaMallocArray(&array, &format, 64);
        places = fresh(64);
    } else {
        stops<<<1, 64>>>(places, how == "assertion");
    }
    fetch(spare, 32);
    fetch(places, 64);
    fetch(head, 100);
    scatters<<<1, 64>>>(places, zeros(64));
    float *ratios = fresh<float>(64);
    inverts<<<1, 64>>>(places, ratios);
    fetch(ratios, 64);
    races<<<1, 64>>>(total);
}
