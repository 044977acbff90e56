// A kernel of a loaded module. It serves as CUDA's CUfunction and as its CUkernel.
#pragma once

#include "intercept/driver/description.h"

struct CUfunc_st {
    sb_handle handle;
    CUmodule module;
    CUfunction next; // of the same module
    sb_kernel *kernel;
    int dynamic_shared_limit, carveout;
    // Set by sb_function_prepare.
    sb_kernel_facts facts;
    uint32_t *offsets; // of each parameter, then their end
    const sb_description *description;
};

// Checks the handle and decodes the kernel. Decoding is lazy, so that an unsupported kernel matters only if it is used.
CUresult sb_function_prepare(CUfunction function);

// Whether a block of this many threads is within the kernel's bounds, but not within a card's registers.
bool sb_function_lacks_registers(CUfunction function, uint64_t threads);
