// Packs a launch's parameters into one buffer, laid out as the kernel reads them.
#pragma once

#include "analysis/common/host_data.h"
#include "engine/engine.h"

#include <cuda.h>
#include <string.h>

// Fills in the offset of each parameter, and then the total size.
static inline void sb_list_parameter_offsets(uint32_t *offsets, const sb_function *kernel)
{
    for (uint32_t i = 0; i <= kernel->parameters.count; i++)
        offsets[i] = sb_parameter_offset(kernel, i);
}

// The program gives either a pointer to each parameter, or a whole buffer in `extra`. Fails if any is missing,
// but leaves those alone that lie past the end of the `passed` ones.
static inline bool sb_pack_parameters(char *packed, const sb_function *kernel, const uint32_t *offsets,
                                      void *const *pointers, void *const *extra, const sb_passed *passed)
{
    uint32_t count = kernel->parameters.count;
    if (passed && passed->total >= 0 && (uint32_t)passed->total < count)
        count = (uint32_t)passed->total;
    if (pointers || !count) {
        for (uint32_t i = 0; i < count; i++) {
            if (!pointers[i])
                return false;
            memcpy(packed + offsets[i], pointers[i], kernel->parameters.items[i].variable->size);
        }
        return true;
    }
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
            size = extra[1];
    if (buffer && size)
        memcpy(packed, buffer, *size < offsets[count] ? *size : offsets[count]);
    return buffer && size;
}
