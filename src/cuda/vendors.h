// NVIDIA's own libraries of kernels, which hold machine code alone and need the driver's private tables.
#pragma once

// The name that users know the library in this file by, such as "cuBLAS", or NULL if it is none of them.
const char *sb_vendor_library(const char *path);
