// Ports whose GPU and CPU results differ, each for its own reason. The first argument chooses one.
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { N = 64, TERMS = 4096 };

__global__ void square(const double *x, double *out)
{
    out[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] + 0.1;
}

__global__ void shift(double *x, double by)
{
    x[threadIdx.x] = x[threadIdx.x] * 1.3 - by; // the slip
}

__global__ void scale(const double *x, double *out)
{
    out[threadIdx.x] = x[threadIdx.x] * 0.7f + 0.1; // the float
}

__global__ void add_up(const float *terms, float *total)
{
    __shared__ float sums[N];
    float mine = 0;
    for (int i = threadIdx.x; i < TERMS; i += N)
        mine += terms[i];
    sums[threadIdx.x] = mine;
    for (int half = N / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (!threadIdx.x)
        *total = sums[0];
}

__global__ void iterate(double *x, double rate)
{
    for (int step = 0; step < 20; step++)
        x[threadIdx.x] = rate * (x[threadIdx.x] - x[threadIdx.x] * x[threadIdx.x]);
}

__global__ void collide(const double *x, double *out)
{
    out[threadIdx.x / 2] += x[threadIdx.x];
}

__device__ int count;

__global__ void gather(const double *x, double *out)
{
    out[atomicAdd(&count, 1)] = 3 * x[N - 1 - threadIdx.x];
}

static double x[N], cpu[N], gpu[N], *d_x, *d_out;

static void fetch(const double *device)
{
    cudaMemcpy(gpu, device, sizeof gpu, cudaMemcpyDeviceToHost);
}

static void count_unequal()
{
    int unequal = 0;
    for (int i = 0; i < N; i++)
        unequal += gpu[i] != cpu[i]; // the comparison
    printf("%d differ\n", unequal);
}

static void slip()
{
    square<<<1, N>>>(d_x, d_out);
    shift<<<1, N>>>(d_out, 0.37);
    for (int i = 0; i < N; i++) {
        double squared = x[i] * x[i] + 0.1;
        cpu[i] = squared * 1.3 + 0.37; // its counterpart
    }
    fetch(d_out);
}

static void serial_sum()
{
    static float terms[TERMS];
    float *d_terms, *d_total, on_gpu, on_cpu = 0;
    for (int i = 0; i < TERMS; i++)
        on_cpu += terms[i] = 0.1f + i % 7;
    cudaMalloc(&d_terms, sizeof terms);
    cudaMalloc(&d_total, sizeof on_gpu);
    cudaMemcpy(d_terms, terms, sizeof terms, cudaMemcpyHostToDevice);
    add_up<<<1, N>>>(d_terms, d_total);
    cudaMemcpy(&on_gpu, d_total, sizeof on_gpu, cudaMemcpyDeviceToHost);
    printf("%d differ\n", on_gpu != on_cpu);
}

// A chaotic map whose state goes through the host, where the first run cannot follow its rounding.
static void through_host()
{
    memcpy(cpu, x, sizeof x);
    for (int round = 0; round < 6; round++) {
        iterate<<<1, N>>>(d_x, 3.9);
        fetch(d_x);
        cudaMemcpy(d_x, gpu, sizeof gpu, cudaMemcpyHostToDevice);
        for (int i = 0; i < N * 20; i++)
            cpu[i / 20] = 3.9 * (cpu[i / 20] - cpu[i / 20] * cpu[i / 20]);
    }
}

int main(int, char **words)
{
    auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
    for (int i = 0; i < N; i++)
        x[i] = (i + 1) / 67.0;
    cudaMalloc(&d_x, sizeof x);
    cudaMalloc(&d_out, sizeof x);
    cudaMemcpy(d_x, x, sizeof x, cudaMemcpyHostToDevice);
    cudaMemset(d_out, 0, sizeof x);

    if (is("serial")) {
        serial_sum();
        return 0;
    }
    if (is("accepted")) {
        slip();
        int wrong = 0;
        for (int i = 0; i < N; i++)
            wrong += fabs(gpu[i] - cpu[i]) > 5;
        return wrong;
    }
    if (is("slip")) {
        slip();
    } else if (is("host")) {
        through_host();
    } else if (is("float")) {
        scale<<<1, N>>>(d_x, d_out);
        for (int i = 0; i < N; i++)
            cpu[i] = x[i] * 0.7 + 0.1;
        fetch(d_out);
    } else if (is("gathered")) {
        gather<<<1, N>>>(d_x, d_out);
        for (int i = 0; i < N; i++)
            cpu[i] = 3 * x[i];
        fetch(d_out);
    } else if (is("race")) {
        collide<<<1, N>>>(d_x, d_out);
        for (int i = 0; i < N; i++)
            cpu[i / 2] += x[i];
        fetch(d_out);
    } else {
        square<<<1, N>>>(d_x, d_out);
        for (int i = 0; i < N; i++)
            cpu[i] = is("same")        ? fma(x[i], x[i], 0.1)
                     : is("regrouped") ? (x[i] + 0.1 / x[i]) * x[i]
                                       : x[i] * x[i] + 0.1;
        fetch(d_out);
    }
    if (!is("uncompared"))
        count_unequal();
}
