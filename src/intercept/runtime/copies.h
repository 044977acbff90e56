// Translates the runtime's descriptions of a copy into the driver's CUDA_MEMCPY3D.
#pragma once

#include "intercept/runtime/state.h"

int sb_line_copy(CUDA_MEMCPY3D *copy, void *to, const void *from, size_t size, enum cudaMemcpyKind kind);
int sb_volume_copy(CUDA_MEMCPY3D *copy, const struct cudaMemcpy3DParms *given);
