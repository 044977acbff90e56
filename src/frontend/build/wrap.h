// Wrapping nvcc, wherever a build calls it from, so that each module carries its PTX and its reference build
// (base/reference.h).
#pragma once

#include "base/arena.h"

// Does the work of cicc, fatbinary, gfortran or as, whose real path is `tool`, and gives its status. Raises.
int sb_wrap_tool(sb_arena *arena, const char *tool, const char *const *arguments);
