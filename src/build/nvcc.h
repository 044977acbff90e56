// Finding the user's tools: the Python environment, and nvcc.
#pragma once

#include "base/system.h"

// The active virtual or conda environment's folder, then that of the one samebits is installed in. `command` is
// samebits' real path.
sb_words sb_environments(sb_arena *arena, const char *command);

// The first nvcc of CUDA 13, from PATH, a toolkit's usual places or NVIDIA's wheels; NULL if there is none. `folder` is
// a private one.
const char *sb_find_nvcc(sb_arena *arena, const char *command, const char *folder);
