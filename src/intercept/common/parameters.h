// A launch's parameters as one buffer, which `extra` may give in place of a pointer to each.
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <string.h>

// Copies up to `size` bytes. Fails if `extra` names no buffer.
static inline bool sb_parameters_from_extra(void *packed, void *const *extra, size_t size)
{
    const void *buffer = NULL;
    const size_t *given_size = NULL;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            given_size = extra[1];
    if (buffer && given_size)
        memcpy(packed, buffer, *given_size < size ? *given_size : size);
    return buffer && given_size;
}
