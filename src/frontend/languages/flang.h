// LLVM flang compiles a CUDA Fortran kernel to a plain function, which reads threadIdx, blockIdx and the like from
// variables that nothing defines.
#pragma once

#include "ptx/ir.h"

// In a module with no kernel, makes a kernel of each flang subroutine that nothing calls, and replaces those reads by
// special registers, with indices counted from 1. Raises.
void sb_adapt_flang(sb_arena *arena, sb_module *module);
