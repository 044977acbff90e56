// What becomes of a NaN's sign and payload, and of a subnormal in an atomic sum, in ordinary code.
#include "show.cuh"

#include <cstring>

template <class real> __global__ void compute(real *out, const real *in)
{
    real nan = in[0], one = in[1], zero = in[2], tiny = in[3];
    __shared__ real cells[2];
    real *volatile generic[] = {&cells[1], &out[13]};
    cells[0] = cells[1] = out[12] = out[13] = tiny;
    out[0] = nan + one;
    out[1] = one - nan;
    out[2] = nan * one;
    out[3] = one / nan;
    out[4] = zero / zero;
    out[5] = sqrt(-one);
    out[6] = fmin(nan, one);
    out[7] = exp(nan);
    out[8] = log(-one);
    out[9] = (float)(double)(float)nan;
    out[10] = floor(nan);
    out[11] = (int)nan;
    atomicAdd(&out[12], tiny);
    atomicAdd(&cells[0], tiny);
    atomicAdd(generic[0], tiny);
    atomicAdd(generic[1], tiny);
    out[14] = cells[0];
    out[15] = cells[1];
}

template <class real, class word> void print(word nan)
{
    real in[4] = {0, 1, 0, 0}, *on_device;
    word tiny = 3, out[16];
    memcpy(&in[0], &nan, sizeof nan);
    memcpy(&in[3], &tiny, sizeof tiny);
    check(cudaMalloc(&on_device, sizeof out + sizeof in));
    check(cudaMemcpy(on_device + 16, in, sizeof in, cudaMemcpyHostToDevice));
    compute<<<1, 1>>>(on_device, on_device + 16);
    check(cudaMemcpy(out, on_device, sizeof out, cudaMemcpyDeviceToHost));
    for (int i = 0; i < 16; i++)
        printf("%2d %llx\n", i, (unsigned long long)out[i]);
}

int main()
{
    print<float>(0xffc12345u);
    print<double>(0x7ff9234512345678ull);
}
