// What --use_fast_math does at compile time. A comment marks each line that is to be named. Each line of output has a
// kernel's result, and then the host's.
#include <cmath>
#include <cstdio>

#define BOTH __host__ __device__ inline float

BOTH literal(float x)
{
    float half = x / 2;
    return half / (3e-41f + floorf(2e-44f)); // fast-math
}

BOTH reciprocal(float x)
{
    float next = x + 1;
    float share = next / 49; // fast-math
    return share + share;
}

BOTH constant(float)
{
    float tiny = 1e-20f;
    return tiny * tiny;
}

BOTH test(float x)
{
    if (x < 1e-42f) // fast-math
        return 3;
    return x + 5;
}

BOTH call(float x)
{
    float factor = fabsf(3e-41f) + floorf(0.5f);
    return x * factor; // fast-math
}

BOTH inside(float x)
{
    float part = fmodf(x, 0x1p-140f); // fast-math
    return part + 2;
}

BOTH zero(float x)
{
    return (x - 3 * x) * 0.0f; // fast-math
}

BOTH harmless(float x)
{
    return x / 4 + 1e-41f;
}

#define KERNEL(name)                                                                                                   \
    __global__ void name##_kernel(float *out, float x) { *out = name(x); }
KERNEL(literal) KERNEL(reciprocal) KERNEL(test) KERNEL(call) KERNEL(inside) KERNEL(zero) KERNEL(harmless)
KERNEL(constant) // fast-math, since only the store is left

static void compare(void (*kernel)(float *, float), float (*host)(float), float x)
{
    float *out, result;
    cudaMalloc(&out, sizeof *out);
    kernel<<<1, 1>>>(out, x);
    cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
    printf("%a %a\n", result, host(x));
}

int main()
{
    compare(literal_kernel, literal, 1e-30f);
    compare(reciprocal_kernel, reciprocal, 4);
    compare(constant_kernel, constant, 3);
    compare(test_kernel, test, 0);
    compare(call_kernel, call, 1e30f);
    compare(inside_kernel, inside, 3);
    compare(zero_kernel, zero, 1e-41f);
    compare(harmless_kernel, harmless, 3);
}
