// The runtime's many ways to ask for a copy, each as the driver's one.
#pragma once

#include "intercept/runtime/state.h"

int sb_line_copy(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, enum cudaMemcpyKind kind);
int sb_volume_copy(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *given);
