// Each line of FORMULAS is computed on both processors. Prints how many results differ, and a hash of the GPU's.
#include <cmath>
#include <cstdio>
#include <cstring>

enum { COUNT = 512 };
typedef unsigned long long word;

#ifndef __CUDA_ARCH__
#define __expf expf
#define __fdividef(a, b) ((a) / (b))
#define rsqrtf(a) (1 / sqrtf(a))
#endif

// clang-format off
#define FORMULAS(X) \
    X(x * y + 0.3 * x - y * y) X(f * g - 1.1f * g + f) X(fma(x, y, -(x * y))) X(fmaf(f, g, -(f * g))) \
    X(f / g + sqrtf(g) + 1 / f) X(f * 1e-30f * 1e-10f) X(__expf(f) + __fdividef(f, g)) X(rsqrtf(g)) \
    X(exp(x) + y) X(exp2(x)) X(exp10(x)) X(expm1(x)) X(log(y)) X(log2(y)) X(log10(y)) X(log1p(y)) \
    X(sin(x) * cos(x)) X(tan(x)) X(atan(x)) X(atan2(x, y)) X(tanh(x / 8)) X(pow(y, x)) X(pow(x, n % 7)) X(fmod(x * 1e9, y)) \
    X(expf(f) + g) X(exp2f(f)) X(exp10f(f)) X(expm1f(f)) X(logf(g)) X(log2f(g)) X(log10f(g)) X(log1pf(g)) \
    X(sinf(f) * cosf(f)) X(tanf(f)) X(atanf(f)) X(atan2f(f, g)) X(tanhf(f / 8)) X(powf(g, f)) X(fmodf(f * 1e5f, g)) \
    X(sine_and_cosine(x * 1e6)) \
    X((int)edge) X((unsigned)edge) X((long long)edge) X((word)edge) X((short)edge) X((int)floor(edge)) \
    X((int)ceil(edge)) X((int)rint(edge)) X((int)(float)edge) X((unsigned)(float)edge) X((word)(float)edge) \
    X(0x12345u << n) X(-123456789 >> n) X(0x123456789ULL << n) X(rotated(n * 0x123456789ULL, n % 64))
// clang-format on

__host__ __device__ static double sine_and_cosine(double x)
{
    double sine, cosine;
    sincos(x, &sine, &cosine);
    return sine - cosine;
}

__host__ __device__ static word rotated(word bits, int by)
{
    return bits << by | bits >> (-by & 63);
}

template <class T> __host__ __device__ static word bits_of(T value)
{
    word bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

struct input {
    double x, y, edge;
    int n;
};

#define NAME(formula) #formula,
static const char *const names[] = {FORMULAS(NAME)};
enum { FORMULA_COUNT = sizeof names / sizeof *names };

__host__ __device__ static void compute(input in, word *out)
{
    double x = in.x, y = in.y, edge = in.edge;
    float f = x, g = y;
    int n = in.n;
#define STORE(formula) *out++ = bits_of(formula);
    FORMULAS(STORE)
}

__constant__ input inputs[COUNT];
__device__ word results[COUNT][FORMULA_COUNT];

__global__ void formulas()
{
    compute(inputs[threadIdx.x], results[threadIdx.x]);
}

int main()
{
    static const double edges[] = {2147483647, 2147483647.25, 2147483647.5, 2147483648., 4294967296., 0x1p63, 0x1.8p63,
                                   0x1p64,     1e300,         INFINITY,     NAN,         70000.5,     0.5};
    static input given[COUNT];
    static word cpu[COUNT][FORMULA_COUNT], gpu[COUNT][FORMULA_COUNT];
    for (int i = 0; i < COUNT; i++) {
        given[i] = {(i * 37 % 509 - 254.5) / 25.3, (i * 101 % 503 + 1) / 49.7, edges[i % 13] * (i % 2 ? -1 : 1), i % 97};
        compute(given[i], cpu[i]);
    }
    cudaMemcpyToSymbol(inputs, given, sizeof given);
    formulas<<<1, COUNT>>>();
    if (cudaGetLastError() || cudaMemcpyFromSymbol(gpu, results, sizeof gpu))
        return 1;
    for (int k = 0; k < FORMULA_COUNT; k++) {
        word hash = 0;
        int differ = 0;
        for (int i = 0; i < COUNT; i++) {
            differ += cpu[i][k] != gpu[i][k];
            hash = (hash ^ hash >> 32 ^ gpu[i][k]) * 0x9e3779b97f4a7c15;
        }
        printf("%d differ, %016llx: %s\n", differ, hash, names[k]);
    }
}
