// Passing CUDA's error codes up. The driver's and the runtime's agree in number.
#pragma once

#include <cuda.h>

#define SB_TRY(call)                                                                                                   \
    do {                                                                                                               \
        int failure_ = (int)(call);                                                                                    \
        if (failure_)                                                                                                  \
            return failure_;                                                                                           \
    } while (0)

#define SB_REQUIRE(condition, error)                                                                                   \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            return CUDA_ERROR_##error;                                                                                 \
    } while (0)

// Sets an optional output parameter.
#define SB_ANSWER(pointer, value) ((pointer) ? (void)(*(pointer) = (value)) : (void)0)

// Sets a required output parameter, and evaluates to the call's result.
#define SB_GIVE(pointer, value) ((pointer) ? (*(pointer) = (value), CUDA_SUCCESS) : CUDA_ERROR_INVALID_VALUE)
