// Runs NVIDIA's assembler on a module's PTX: the nvJitLink that the program has loaded, or else the
// ptxas beside nvcc. SAMEBITS_PTXAS names another ptxas, or, if it is empty, none at all. No file is written.
#pragma once

#include "ptxas/ptxas.h"
#include "ptxas/sass/sass.h"

// The machine code, which is compiled only once; or NULL, with the assembler's `failure` set. Raises.
const sb_sass *sb_assemble(sb_arena *arena, sb_assembler *assembler);
