// Building Fortran with gfortran and its offload compiler.
#pragma once

#include "frontend/build/compile.h"

bool sb_is_fortran(const char *path);

// As sb_compile, but into the private folder each time.
const char *sb_compile_fortran(sb_arena *arena, const sb_compilation *compilation, const char **complaint);

// Runs gfortran, with debugging information and what offloading needs if it offloads, and gives its status. Raises.
int sb_wrap_gfortran(sb_arena *arena, sb_words command);
