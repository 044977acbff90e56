// The modules, kernels and variables that nvcc's start-up code registers, by their addresses on the host. A module is
// loaded when first needed.
#pragma once

#include "intercept/runtime/state.h"

// `symbol` is a kernel's host function, or already a kernel's handle.
int sb_registered_kernel(CUfunction *function, const void *symbol);

// The host function that a kernel was found by, or else its handle.
void *sb_kernel_symbol(CUfunction function);

int sb_registered_variable(CUdeviceptr *address, size_t *size, const void *symbol);

// After the device has been reset, modules load afresh.
void sb_registry_unload(void);
