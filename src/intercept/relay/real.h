// The relay is the libcuda.so.1 of `--on gpu`. It links to the real driver under another name, so every symbol that it
// does not define resolves to the real driver's. The calls that it does define are observed and forwarded.
#pragma once

#include "base/place.h"

#include <stdbool.h>

// The real driver's function, or one that fails if the driver is too old to have it.
void *sb_real_symbol(const char *symbol);

// The same in the shared runtime of CUDA 13.
void *sb_runtime_symbol(const char *symbol);

#define SB_SPELLED(symbol) #symbol
#define SB_LOOKED_UP(find, symbol)                                                                                     \
    __extension__({                                                                                                    \
        static void *_Atomic known_;                                                                                   \
        void *found_ = known_;                                                                                         \
        if (!found_)                                                                                                   \
            known_ = found_ = find(SB_SPELLED(symbol));                                                                \
        (__typeof__(&(symbol)))found_;                                                                                 \
    })
#define SB_REAL(symbol) SB_LOOKED_UP(sb_real_symbol, symbol)

// Defines a call. Its body can use `real`, the real driver's function, and `default_stream`, which NULL stands for.
#define SB_RELAY_AS(symbol, stream, parameters, ...)                                                                   \
    CUresult symbol parameters                                                                                         \
    {                                                                                                                  \
        __typeof__(&(symbol)) real = SB_REAL(symbol);                                                                  \
        __attribute__((unused)) CUstream default_stream = stream;                                                      \
        __VA_ARGS__;                                                                                                   \
    }
#define SB_RELAY(symbol, ...) SB_RELAY_AS(symbol, CU_STREAM_LEGACY, __VA_ARGS__)

// The same, and its form for programs in which each thread has a default stream of its own.
#define SB_RELAY_BOTH(symbol, suffix, ...)                                                                             \
    SB_RELAY(symbol, __VA_ARGS__) SB_RELAY_AS(symbol##suffix, CU_STREAM_PER_THREAD, __VA_ARGS__)

#define SB_CALLER __builtin_return_address(0)

// Whether this lies in one of NVIDIA's libraries of kernels, or in a framework's.
bool sb_is_in_vendor_library(const void *address);
bool sb_is_in_cupy(const void *address);
bool sb_is_in_shared_runtime(const void *address); // of CUDA 13, whose launches and copies the relay watches
bool sb_has_pytorch(void);

// The user's line behind a call from `caller`, if the report has use for one. It may run Python, so the lock must not
// be held.
sb_place sb_user_line(const void *caller);
