// Loops that carry a product from one pass to the next, which ptxas fuses only within a group of unrolled copies. Each
// thread makes a different number of passes, so every group of each shape is reached.
#include <cstdio>
#include <cstring>

enum { THREADS = 96 };

#define RECURRENCE(name, type, loop)                                                                                   \
    __global__ void name(double *results, const float *terms, int passes_more)                                         \
    {                                                                                                                  \
        const int n = threadIdx.x + passes_more;                                                                       \
        const type rate = terms[n] - 2, shift = terms[n + 1];                                                          \
        type x = terms[n + 2] * shift;                                                                                 \
        loop x = rate * (x - shift);                                                                                   \
        results[threadIdx.x] = shift - x;                                                                              \
    }

RECURRENCE(upward, float, for (int i = 0; i < n; i++))
RECURRENCE(in_double, double, for (int i = 0; i < n; i++))
RECURRENCE(downward, float, for (int i = n; i > 0; i--))
RECURRENCE(inclusive, float, for (int i = 3; i <= n; i++))
RECURRENCE(by_threes, float, for (int i = -5; i < n; i += 3))
RECURRENCE(wide_counter, double, for (size_t i = 0; i < (size_t)n; i++))
RECURRENCE(short_count, float, for (int i = 0; i < (n & 7); i++))
RECURRENCE(masked_count, float, for (int i = 0; i <= (n & 31); i++))
RECURRENCE(strided, float, for (int i = n; i < 2000; i += blockDim.x))
RECURRENCE(fixed, float, for (int i = 0; i < 1000; i++))
RECURRENCE(fixed_prime, double, for (int i = 0; i < 1009; i++))
RECURRENCE(fixed_odd, float, for (int i = 0; i < 333; i++))
RECURRENCE(by_twos, float, _Pragma("unroll 2") for (int i = 0; i < n; i++))
RECURRENCE(nested, float, for (int k = 0; k < n % 5; k++) for (int i = k; i < n; i++))
RECURRENCE(until_large, float, for (int i = 0; i < n && x < 1.9f; i++))

int main()
{
    float *terms;
    double *results;
    cudaMallocManaged(&terms, (THREADS + 2) * sizeof *terms);
    cudaMallocManaged(&results, THREADS * sizeof *results);
    for (int i = 0; i < THREADS + 2; i++)
        terms[i] = 1 + (i * 37 % 101 + 1) / 9001.0f;
#define SHOW(name)                                                                                                     \
    {                                                                                                                  \
        name<<<1, THREADS>>>(results, terms, 0);                                                                       \
        cudaDeviceSynchronize();                                                                                       \
        unsigned long long hash = 0, bits;                                                                             \
        for (int i = 0; i < THREADS; i++) {                                                                            \
            memcpy(&bits, &results[i], sizeof bits);                                                                   \
            hash = (hash ^ bits ^ hash >> 29) * 0x9e3779b97f4a7c15;                                                    \
        }                                                                                                              \
        printf("%s %016llx\n", #name, hash);                                                                           \
    }
    SHOW(upward) SHOW(in_double) SHOW(downward) SHOW(inclusive) SHOW(by_threes) SHOW(wide_counter) SHOW(short_count)
    SHOW(masked_count) SHOW(strided) SHOW(fixed) SHOW(fixed_prime) SHOW(fixed_odd) SHOW(by_twos) SHOW(nested) SHOW(until_large)
}
