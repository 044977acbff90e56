// Finding the user's tools: the Python environment, and nvcc.
#pragma once

#include "base/system.h"

// What pip needs to be told for an nvcc that works.
#define SB_NVCC_WHEELS "'cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]==13.0.*'"

// The active virtual or conda environment's folder, then that of the one samebits is installed in. `command` is
// samebits' real path.
sb_words sb_environments(sb_arena *arena, const char *command);

// The first nvcc of CUDA 12 or 13, from PATH, a toolkit's usual places or NVIDIA's wheels; NULL if there
// is none. `folder` is a private one.
const char *sb_find_nvcc(sb_arena *arena, const char *command, const char *folder);

// The first ptxas in those places, or beside the nvcc that one of them links to; or NULL. It runs nothing.
const char *sb_find_ptxas(sb_arena *arena, const char *command);

// 13 for CUDA 13.0; 0 if this is no nvcc that runs.
int sb_nvcc_release(sb_arena *arena, const char *nvcc, const char *folder);
