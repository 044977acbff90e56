// NVIDIA's own libraries of kernels, which hold machine code alone and need the driver's private tables.
#pragma once

#include <stdbool.h>

// The name that users know the library in this file by, such as "cuBLAS", or NULL if it is none of them.
const char *sb_vendor_library(const char *path);

// Whether the file is one of those, or part of a framework such as PyTorch, whose kernels are not the user's either.
bool sb_has_own_kernels(const char *path);
