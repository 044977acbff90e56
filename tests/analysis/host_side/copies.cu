// Copies and launches in CUDA C. Marked lines are at fault, and the rest only look as if they were. Each scenario has a
// kernel of its own, by the template's number.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

const int n = 64;
const size_t bytes = n * sizeof(float);
const cudaMemcpyKind up = cudaMemcpyHostToDevice, down = cudaMemcpyDeviceToHost;

template <int> __global__ void step(const float *x, float *y, float gain)
{
    y[threadIdx.x] = gain * x[threadIdx.x] + 1;
}

__constant__ float table[n];

__global__ void look_up(float *y)
{
    y[threadIdx.x] = 0.7f * table[threadIdx.x] + 1;
}

static float *zeros()
{
    float *device;
    cudaMalloc(&device, bytes);
    cudaMemset(device, 0, bytes);
    return device;
}

static float *fresh()
{
    float *host = (float *)malloc(bytes);
    for (int i = 0; i < n; i++)
        host[i] = drand48() + 1;
    return host;
}

static float *stepped(const float *x, int steps = 1)
{
    float *y = (float *)memcpy(malloc(bytes), x, bytes);
    while (steps--)
        for (int i = 0; i < n; i++)
            y[i] = 0.7f * y[i] + 1;
    return y;
}

#define COMPARE(gpu, cpu, count)                                                                                       \
    int differ = 0;                                                                                                    \
    for (int i = 0; i < (count); i++)                                                                                  \
        differ += std::fabs((gpu)[i] - (cpu)[i]) > 1e-4f;                                                              \
    printf("%s: %d differ\n", __func__, differ)

static void short_upload()
{
    float *x = fresh(), y[n], *d_x, *d_y = zeros();
    cudaMalloc(&d_x, bytes);
    cudaMemcpy(d_x, x, n, up); // transfer
    step<1><<<1, n>>>(d_x, d_y, 0.7f);
    cudaMemcpy(y, d_y, bytes, down);
}

static void short_upload_over_zeros()
{
    float *x = fresh(), *want = stepped(x), y[n], *d_x = zeros(), *d_y = zeros();
    cudaMemcpy(d_x, x, (n - 3) * sizeof *x, up); // transfer
    step<2><<<1, n>>>(d_x, d_y, 0.7f);
    cudaMemcpy(y, d_y, bytes, down);
    COMPARE(y, want, n);
}

static void short_download()
{
    float *x = fresh(), *want = stepped(x), y[n] = {0}, *d_x = zeros(), *d_y = zeros();
    cudaMemcpy(d_x, x, bytes, up);
    step<3><<<1, n>>>(d_x, d_y, 0.7f);
    cudaMemcpy(y, d_y, n, down); // transfer
    cudaFree(d_y);
    COMPARE(y, want, n);
}

static void short_table()
{
    float *x = fresh(), *want = stepped(x), y[n], *d_y = zeros();
    cudaMemcpyToSymbol(table, x, n); // transfer
    look_up<<<1, n>>>(d_y);
    cudaMemcpy(y, d_y, bytes, down);
    COMPARE(y, want, n);
}

static void short_copy_between_steps()
{
    float *x = fresh(), *want = stepped(x, 2), y[n], *d_x = zeros(), *d_y = zeros();
    cudaMemcpy(d_x, x, bytes, up);
    for (int i = 0; i < 2; i++) {
        step<14><<<1, n>>>(d_x, d_y, 0.7f);
        cudaMemcpy(d_x, d_y, n, cudaMemcpyDeviceToDevice); // transfer
    }
    cudaMemcpy(y, d_x, bytes, down);
    COMPARE(y, want, n);
}

static void no_download()
{
    float *x = fresh(), *want = stepped(x), *d_x = zeros();
    cudaMemcpy(d_x, x, bytes, up);
    step<4><<<1, n>>>(d_x, d_x, 0.7f); // transfer
    cudaDeviceSynchronize();
    COMPARE(x, want, n);
}

static void wrong_array()
{
    float *x = fresh(), *want = stepped(x, 3), y[n], *d_old = zeros(), *d_new = zeros();
    cudaMemcpy(d_old, x, bytes, up);
    for (int i = 0; i < 3; i++) {
        step<5><<<1, n>>>(d_old, d_new, 0.7f);
        std::swap(d_old, d_new);
    }
    cudaMemcpy(y, d_new, bytes, down); // transfer
    COMPARE(y, want, n);
}

static void filled_after_upload()
{
    float x[n] = {0}, y[n], *d_x = zeros(), *d_y = zeros();
    cudaMemcpy(d_x, x, bytes, up); // transfer
    for (int i = 0; i < n; i++)
        x[i] = drand48();
    step<6><<<1, n>>>(d_x, d_y, 0.7f);
    cudaMemcpy(y, d_y, bytes, down);
    float *want = stepped(x);
    COMPARE(y, want, n);
}

static void double_scalar()
{
    float *d_x = zeros();
    double gain = 0.7;
    void *arguments[] = {&d_x, &d_x, &gain};
    cudaLaunchKernel((void *)step<7>, 1, n, arguments); // argument
}

static void missing_argument()
{
    float *d_x = zeros(), *d_y = zeros();
    void *arguments[] = {&d_x, &d_y};
    cudaLaunchKernel((void *)step<8>, 1, n, arguments); // argument
}

static void double_upload()
{
    std::vector<double> x(n, 1.1);
    void *d_x;
    cudaMalloc(&d_x, n * sizeof(double));
    cudaMemcpy(d_x, x.data(), n * sizeof(double), up); // argument
    step<9><<<1, n>>>((float *)d_x, zeros(), 0.7f);
}

static void double_download()
{
    static double y[n];
    float *d_y = zeros();
    step<10><<<1, n>>>(zeros(), d_y, 0.7f);
    cudaMemcpy(y, d_y, bytes, down); // argument
}

template <int> __global__ void number(unsigned *out)
{
    out[threadIdx.x] = threadIdx.x * 3;
}

static void integers_into_floats()
{
    float y[n] = {0}, *d_y = zeros();
    cudaMemcpy(d_y, y, bytes, up);
    number<1><<<1, n>>>((unsigned *)d_y);
    cudaMemcpy(y, d_y, bytes, down); // argument
}

__global__ void tally(unsigned *counts)
{
    atomicAdd(&counts[threadIdx.x % 4], 1001);
}

static void uploads_whose_type_does_not_matter()
{
    float cleared[n] = {0}, *unread = fresh(), *d_counts = zeros(), *d_numbers = zeros();
    cudaMemcpy(d_counts, cleared, bytes, up);
    cudaMemcpy(d_numbers, unread, bytes, up);
    tally<<<1, n>>>((unsigned *)d_counts);
    number<2><<<1, n>>>((unsigned *)d_numbers);
}

// The device's result is never wanted, and the CPU code happens to subtract the same values from zeros.
static void subtractions_that_compare_nothing()
{
    static float level[n], opposite[n], nothing[n];
    float *x = fresh(), *flow = stepped(x), *d_x = zeros(), total = 0;
    cudaMemcpy(d_x, x, bytes, up);
    step<15><<<1, n>>>(d_x, zeros(), 0.7f);
    for (int i = 0; i < n; i++) {
        level[i] -= flow[i];
        opposite[i] = nothing[i] - flow[i];
        total += level[i] * level[i] + opposite[i];
    }
    printf("%g\n", total);
}

template <int number> static void values_that_any_array_may_hold(float gain)
{
    static float nothing[n];
    float *x = fresh(), *d_x = zeros();
    cudaMemcpy(d_x, x, bytes, up);
    step<number><<<1, n>>>(d_x, zeros(), gain);
    for (int i = 0; i < n; i++)
        x[i] *= gain;
    COMPARE(nothing, x, n);
}

__global__ void raise_flag(int *flag)
{
    *flag = 2;
}

static void small_number_that_a_flag_happens_to_equal()
{
    int *d_flag;
    cudaMalloc(&d_flag, sizeof *d_flag);
    raise_flag<<<1, 1>>>(d_flag);
    float *x = fresh();
    printf("%d %d\n", (int)(x[0] / 4), (int)(x[0] + 1));
}

static void benchmark()
{
    float *x = fresh(), *d_x = zeros(), *d_y = zeros(), gain = 0.7f;
    cudaMemcpy(d_x, x, bytes, up);
    void *arguments[8] = {&d_x, &d_y, &gain};
    for (int i = 0; i < 3; i++)
        cudaLaunchKernel((void *)step<11>, 1, n, arguments);
    printf("%f\n", stepped(x)[0]);
}

static void freed_staging_and_partial_download()
{
    float *x = fresh(), *want = stepped(x), y[n / 4], *d_x = zeros(), *d_y = zeros();
    cudaMemcpy(d_x, x, bytes, up);
    free(x);
    fresh();
    step<12><<<1, n>>>(d_x, zeros(), 0.7f);
    step<12><<<1, n>>>(d_x, d_y, 0.7f);
    cudaMemcpy(y, d_y, sizeof y, down);
    COMPARE(y, want, n / 4);
}

static void padded_with_zeros_and_reference_in_place()
{
    float *x = fresh(), y[n], *d_x = zeros();
    cudaMemcpy(d_x, x, bytes / 2, up);
    for (int i = 0; i < n; i++)
        x[i] = i < n / 2 ? 0.7f * x[i] + 1 : 1;
    step<13><<<1, n>>>(d_x, d_x, 0.7f);
    cudaMemcpy(y, d_x, bytes, down);
    COMPARE(y, x, n);
}

__global__ void logistic(float *x)
{
    x[threadIdx.x] = 3.9f * (x[threadIdx.x] - x[threadIdx.x] * x[threadIdx.x]);
}

// Rounding makes the two results differ widely.
static void reference_in_step_with_the_kernels()
{
    float *x = fresh(), y[n], *d_x = zeros();
    for (int i = 0; i < n; i++)
        x[i] /= 2.5f;
    cudaMemcpy(d_x, x, bytes, up);
    for (int steps = 0; steps < 60; steps++) {
        logistic<<<1, n>>>(d_x);
        for (int i = 0; i < n; i++)
            x[i] = 3.9f * (x[i] - x[i] * x[i]);
    }
    cudaMemcpy(y, d_x, bytes, down);
    COMPARE(y, x, n);
}

// The argument is how far to go: to the end of the "right" parts, or of those that a "card" survives.
int main(int count, char **words)
{
    benchmark();
    reference_in_step_with_the_kernels();
    freed_staging_and_partial_download();
    padded_with_zeros_and_reference_in_place();
    uploads_whose_type_does_not_matter();
    subtractions_that_compare_nothing();
    small_number_that_a_flag_happens_to_equal();
    values_that_any_array_may_hold<16>(NAN);
    values_that_any_array_may_hold<17>(INFINITY);
    if (count > 1 && !strcmp(words[1], "right"))
        return 0;
    short_upload();
    short_upload_over_zeros();
    short_download();
    short_table();
    short_copy_between_steps();
    no_download();
    wrong_array();
    filled_after_upload();
    double_scalar();
    double_upload();
    double_download();
    integers_into_floats();
    if (count == 1)
        missing_argument();
}
