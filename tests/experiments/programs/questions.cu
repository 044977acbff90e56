// Programs of more than one step, chosen by an argument. A comment names the one that must point at its line.
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

enum { N = 1024, BLOCK = 128 };
#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void halve(float *x, int half)
{
    if (I < half)
        x[I] += x[I + half]; // halving
}

__global__ void fold(float *x)
{
    for (int half = N / 2; half; half /= 2) {
        if (I < half)
            x[I] += x[I + half]; // in_place
        __syncthreads();
    }
}

__global__ void strided(const float *x, float *parts)
{
    float sum = 0;
    for (int k = I; k < N; k += 32)
        sum += x[k];
    parts[I] = sum;
}

__global__ void total(const float *terms, int count, float *out)
{
    float sum = 0;
    for (int k = 0; k < count; k++)
        sum += terms[k]; // two_stages
    *out = sum;
}

__global__ void add(const float *x, const float *y, float *out)
{
    out[I] = x[I] + y[I];
}

__global__ void smooth(const float *x, float *out)
{
    out[I] = x[I] + x[(I + 1) % N];
}

__global__ void round_trip(const float *x, float *out)
{
    double third = (double)(int)(1000 * x[I]) / 3, whole = __dmul_rn(third, 3);
    ((double *)out)[I] = whole - (int)(1000 * x[I]);
}

__global__ void floored(float *out)
{
    double count = I + 1;
    out[I] = floor(__dmul_rn(1 / count, count));
}

__global__ void angle(const float *x, float *out)
{
    float length = sqrtf(__fadd_rn(__fmul_rn(x[I], x[I]), 1)), a = x[I] / length, b = 1 / length;
    out[I] = acosf(fminf(__fadd_rn(__fmul_rn(a, a), __fmul_rn(b, b)), 1));
}

__global__ void nearly_double_root(const float *x, float *out)
{
    float b = x[I], square = x[N + I];
    out[I] = sqrtf(b * b - square); // one_sided_nan
}

__global__ void pairs(const float *x, float *out)
{
    float product = __fmul_rn(x[I], x[N + I]);
    out[2 * I] = product;
    out[2 * I + 1] = fmaf(x[I], x[N + I], -product);
}

__global__ void spectrum(float *out)
{
    double sum = 0;
    for (int k = 0; k < 16; k++)
        sum += cos(M_PI * k * 3 / 8) * cos(M_PI * k * I / 8);
    ((double *)out)[I] = sum;
}

__global__ void mild(const float *x, float *out)
{
    out[I] = 0.3f * x[I] + 0.1f;
}

__global__ void wild(const float *x, float *out)
{
    out[I] = (unsigned)(-100 * x[I]);
}

__global__ void threshold(const float *x, float *out)
{
    float level = (unsigned)(-100 * x[I]);
    out[I] = level * x[I] > 10 ? 5 : 7;
}

__global__ void tick(float *clock)
{
    for (int k = 0; k < 20000; k++)
        *clock += 0.1f;
}

int main(int, char **arguments)
{
    std::string name = arguments[1];
    std::vector<float> host(2 * N);
    for (int i = 0; i < N; i++) {
        host[i] = 0.5f + (i * 7919 % 1009) / 1013.0f;
        host[N + i] = host[i] * host[i];
    }
    float *x, *y, *out;
    for (float **array : {&x, &y, &out}) {
        cudaMalloc(array, 2 * N * sizeof(float));
        cudaMemcpy(*array, host.data(), 2 * N * sizeof(float), cudaMemcpyHostToDevice);
    }
    float serial = 0;
    for (int i = 0; i < N; i++)
        serial += host[i];
    for (int half = N / 2; half && name == "halving"; half /= 2)
        halve<<<N / BLOCK, BLOCK>>>(out, half);
    if (name == "in_place")
        fold<<<1, N / 2>>>(out);
    if (name == "two_stages") {
        strided<<<1, 32>>>(x, y);
        total<<<1, 1>>>(y, 32, out);
    }
    if (name == "added_then_totalled") {
        add<<<N / BLOCK, BLOCK>>>(x, y, y);
        total<<<1, 1>>>(y, N, out);
    }
    for (int step = 0; step < 8 && name == "smoothing"; step++) {
        smooth<<<N / BLOCK, BLOCK>>>(out, y);
        smooth<<<N / BLOCK, BLOCK>>>(y, out);
    }
    if (name == "round_trip")
        round_trip<<<N / BLOCK, BLOCK>>>(x, out);
    if (name == "floored")
        floored<<<N / BLOCK, BLOCK>>>(out);
    if (name == "angle")
        angle<<<N / BLOCK, BLOCK>>>(x, out);
    if (name == "one_sided_nan")
        nearly_double_root<<<N / BLOCK, BLOCK>>>(x, out);
    if (name == "pairs")
        pairs<<<N / BLOCK, BLOCK>>>(x, out);
    if (name == "spectrum")
        spectrum<<<1, 16>>>(out);
    if (name == "unrelated") {
        mild<<<N / BLOCK, BLOCK>>>(x, y);
        wild<<<N / BLOCK, BLOCK>>>(x, out);
    }
    if (name == "threshold")
        threshold<<<N / BLOCK, BLOCK>>>(x, out);
    for (int step = 0; step < 3 && name == "ticking"; step++)
        tick<<<1, 1>>>(out);
    cudaMemcpy(host.data(), out, 2 * N * sizeof(float), cudaMemcpyDeviceToHost);
    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += host[i];
    printf("%.17g %.17g %.17g\n", serial, host[0], sum);
}
