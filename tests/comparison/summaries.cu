// Programs that reduce their results to a number, which they print or test. The first argument chooses one.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

const int n = 16384, threads = 32;
static float a[n], b[n], gpu[n], cpu[n], *d_a, *d_b, *d_out;

__global__ void square(const float *a, float *out)
{
    for (int i = threadIdx.x; i < n; i += threads)
        out[i] = a[i] * a[i] + 0.5f;
}

__global__ void amplify(const float *a, float *out)
{
    for (int i = threadIdx.x; i < n; i += threads)
        out[i] = a[i] * 1.7f;
}

__global__ void dot(const float *a, const float *b, float *out, bool adds)
{
    float sum = 0;
    for (int i = threadIdx.x; i < n; i += threads)
        sum += adds ? a[i] + b[i] : a[i] * a[i];
    out[threadIdx.x] = sum;
}

// It is off by a few parts in ten thousand, which is far beyond rounding.
__global__ void roughly_scale(const float *a, float *out)
{
    for (int i = threadIdx.x; i < n; i += threads)
        out[i] = a[i] * 3.141f + 1;
}

// Each is 2^-32 more than the CPU code's, which only the smallest can show.
__global__ void fractions(float *out)
{
    for (unsigned i = threadIdx.x; i < n; i += threads)
        out[i] = (float)((i << 18) + 1) * 0x1p-32f;
}

static void fetch()
{
    cudaMemcpy(gpu, d_out, sizeof gpu, cudaMemcpyDeviceToHost);
}

static float mean(const float *values)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += values[i] / n;
    return sum;
}

static float root_mean_square(const float *values)
{
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += values[i] * values[i];
    return sqrtf(sum / n);
}

static void print_dot_products(bool adds)
{
    dot<<<1, threads>>>(d_a, d_b, d_out, adds);
    fetch();
    float on_gpu = 0, on_cpu = 0;
    for (int i = 0; i < threads; i++)
        on_gpu += gpu[i];
    for (int i = 0; i < n; i++)
        on_cpu += a[i] * b[i];
    printf("%f %f\n", on_gpu, on_cpu);
}

static double l1_error()
{
    double gaps = 0, sizes = 0;
    for (int i = 0; i < n; i++) {
        double gap = (double)gpu[i] - cpu[i];
        gaps += fabs(gap);
        sizes += fabs(cpu[i]);
    }
    return gaps / sizes;
}

static double l2_error()
{
    float gaps = 0, sizes = 0;
    for (int i = 0; i < n; i++) {
        float gap = cpu[i] - gpu[i];
        gaps += gap * gap;
        sizes += cpu[i] * cpu[i];
    }
    return fabs(sizes) < 1e-7 ? 1 : sqrtf(gaps) / sqrtf(sizes);
}

static double largest_error()
{
    double largest = 0;
    for (int i = 0; i < n; i++) {
        double gap = fabs(cpu[i] - gpu[i]);
        if (gap > largest)
            largest = gap;
    }
    return largest;
}

int main(int, char **words)
{
    auto is = [&](const char *name) { return strcmp(words[1], name) == 0; };
    for (int i = 0; i < n; i++)
        a[i] = drand48(), b[i] = drand48();
    for (float **each : {&d_a, &d_b, &d_out}) {
        cudaMalloc(each, sizeof a);
        cudaMemset(*each, 0, sizeof a);
    }
    cudaMemcpy(d_a, a, sizeof a, cudaMemcpyHostToDevice);
    cudaMemcpy(d_b, b, sizeof b, cudaMemcpyHostToDevice);

    if (is("means")) {
        square<<<1, threads>>>(d_a, d_out);
        fetch();
        printf("in %f out %f\n", mean(a), mean(gpu));
    } else if (is("levels")) {
        amplify<<<1, threads>>>(d_a, d_out);
        fetch();
        printf("in %f out %f\n", root_mean_square(a), root_mean_square(gpu));
    } else if (is("fractions")) {
        fractions<<<1, threads>>>(d_out);
        fetch();
        for (int i = 0; i < n; i++)
            cpu[i] = (float)i / n;
        printf("error %E\n", l1_error());
    } else if (is("operator") || is("operand")) {
        print_dot_products(is("operator"));
    } else {
        roughly_scale<<<1, threads>>>(d_a, d_out);
        fetch();
        for (int i = 0; i < n; i++)
            cpu[i] = a[i] * 3.14159265f + 1;
        double error = is("l1") ? l1_error() : is("l2") ? l2_error() : largest_error();
        printf("error %E\n", error);
        exit(error < atof(words[2]) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
}
