// NVIDIA's own libraries of kernels, which hold machine code alone and need the driver's private tables.
#pragma once

#include <stdbool.h>

// The library's usual name, such as "cuBLAS", or NULL if the file is not one of them.
const char *sb_vendor_library(const char *path);

// Whether the file is one of those, or part of a framework such as PyTorch, whose kernels are not the user's either.
bool sb_has_own_kernels(const char *path);
