// Results that leave their kernels by printf alone. A comment names the causes that its line is to be given.
#include <cstdio>

__global__ void fused(float a, float b, float c)
{
    printf("step %d: %.9g\n", 7, a * b + c); // contraction
}

__global__ void library(float x)
{
    float y = tanf(x + threadIdx.x); // math-function
    printf("%g\n", y);
}

__global__ void approximate(float x)
{
    printf("%g\n", __sinf(x)); // fast-math
}

__global__ void cast(float x)
{
    printf("%d\n", (int)x); // conversion
}

__global__ void tree(const float *x)
{
    float sum = x[threadIdx.x];
    for (int offset = 16; offset; offset /= 2)
        sum += __shfl_down_sync(~0u, sum, offset); // order
    if (threadIdx.x == 0)
        printf("sum %f\n", sum);
}

__global__ void cancel(double x)
{
    printf("%.17g\n", (1 + x) - 1); // precision
}

__global__ void lose(double *out, double x)
{
    *out = (1 + x) - 1; // precision
}

__global__ void show(const double *x)
{
    printf("%.17g\n", *x);
}

// The product is 1 once it is rounded, and a little less before.
__global__ void only_on_cpu(float a, float b)
{
    float rest = a * b - 1; // contraction
    if (rest >= 0)          // discontinuity
        printf("not negative\n");
}

__global__ void verdict(float a, float b)
{
    float rest = a * b - 1;                       // contraction
    printf("%s\n", rest < 0 ? "below" : "above"); // discontinuity
}

__global__ void skipping(float a, float b)
{
    for (int i = 0; i < 3; i++, a = 1 / b / (i + 1)) {
        float rest = a * b - 1; // contraction
        if (rest < 0)           // discontinuity
            printf("pass %d\n", i);
    }
}

__global__ void bytes(float a, float b, float c)
{
    float x = a * b + c; // contraction
    for (int i = 0; i < 4; i++)
        printf("%02x ", ((unsigned char *)&x)[i]);
    printf("\n");
}

__global__ void root(double x)
{
    printf("%g\n", sqrt(x));
}

// Every value is exact, though the steps that each arithmetic takes are not as many.
__global__ void timed(float a, float b, const float *x)
{
    long long start = clock64();
    float y = a * b + (x[0] > 1);
    for (int i = 0; i < y; i++)
        y -= a * b;
    printf("%d: %g after %lld cycles, at %p, %s %c\n", threadIdx.x, y, clock64() - start, "a string", "done", '!');
}

int main()
{
    float *x, below = 1 - 0x1p-13f, above = 1 + 0x1p-13f;
    double *lost;
    cudaMallocManaged(&x, 32 * sizeof *x);
    cudaMalloc(&lost, sizeof *lost);
    for (int i = 0; i < 32; i++)
        x[i] = 0.3f + 1.0f / (i + 1);
    fused<<<1, 1>>>(0.1f, 0.7f, 0.013f);
    library<<<2, 32>>>(0.3f);
    approximate<<<1, 1>>>(0.003f);
    cast<<<1, 1>>>(3e9f);
    tree<<<1, 32>>>(x);
    cancel<<<1, 1>>>(1e-13);
    lose<<<1, 1>>>(lost, 1e-13);
    show<<<1, 1>>>(lost);
    only_on_cpu<<<1, 1>>>(below, above);
    verdict<<<1, 1>>>(below, above);
    skipping<<<1, 1>>>(below, above);
    bytes<<<1, 1>>>(0.1f, 0.7f, 0.013f);
    root<<<1, 1>>>(-2);
    timed<<<2, 2>>>(0.5f, 0.5f, x);
    cudaDeviceSynchronize();
}
