// LLVM flang compiles a CUDA Fortran kernel to a plain function that reads threadIdx and its kin from variables which
// nothing defines.
#pragma once

#include "ptx/ir.h"

// In a module with no kernel, makes a kernel of each flang subroutine that nothing calls, and makes those reads the
// special registers', counted from 1. Raises.
void sb_adapt_flang(sb_arena *arena, sb_module *module);
