// Each program here prints what CUDA tells it. The .txt file beside it holds what an H100 printed: see README.md.
#pragma once

#include <cstdio>
#include <cstdlib>

#define SHOW(call) printf("%s: %s\n", #call, cudaGetErrorName(call))
#define VALUE(expression) printf("%s = %lld\n", #expression, (long long)(expression))
#define MUST(call)                                                                                                     \
    do {                                                                                                               \
        if (int failure = (call)) {                                                                                    \
            printf("%s failed with %d\n", #call, failure);                                                             \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

// Depends on every element and on their order.
static inline unsigned digest(const int *values, int count)
{
    unsigned sum = 0;
    for (int i = 0; i < count; i++)
        sum = sum * 31 + values[i];
    return sum;
}
