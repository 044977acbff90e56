// What CUDA's runtime adds to every driver call: a context made on first use, and each thread's last error.
#pragma once

#include "intercept/common/private.h"
#include "intercept/common/results.h"

#include <cuda_runtime_api.h>

// Gives this thread the primary context, unless it has a current one.
int sb_ready(void);

// Stores a failure as the thread's last error, and returns it. The driver's codes are the runtime's too.
cudaError_t sb_note(int result);

// Ensures a context, makes `call`, and stores any error.
#define SB_SERVE(call) sb_note(sb_ready() ?: (int)(call))

// Defines an entry point that way.
#define SB_ENTRY(name, parameters, call)                                                                               \
    cudaError_t name parameters                                                                                        \
    {                                                                                                                  \
        return SB_SERVE(call);                                                                                         \
    }

// The same, where `translate` first turns the parameters into the driver's form, in `variable`.
#define SB_TRANSLATED(name, parameters, variable, translate, call)                                                     \
    cudaError_t name parameters                                                                                        \
    {                                                                                                                  \
        variable;                                                                                                      \
        return SB_SERVE((translate) ?: (int)(call));                                                                   \
    }

// Removes the parentheses from a list of parameters.
#define SB_UNWRAP(...) __VA_ARGS__

// Passes one of the runtime's structures as the driver's of the same layout.
#define SB_AS(type, pointer) ((void)sizeof(char[sizeof(type) == sizeof *(pointer) ? 1 : -1]), (type *)(pointer))
