// Wrapping nvcc, wherever a build calls it from, so that each module carries its PTX and its reference build
// (base/reference.h).
#pragma once

#include "base/arena.h"

// Sets this process's environment so that every nvcc under it is wrapped. `command` is samebits itself, `libraries` its
// lib/samebits, and `folder` a private one that outlasts the build. `nvcc` may be NULL. Raises.
void sb_wrap_builds(sb_arena *arena, const char *command, const char *libraries, const char *folder, const char *nvcc);

// Does the work of cicc, fatbinary, gfortran or as, whose real path is `tool`, and gives its status. Raises.
int sb_wrap_tool(sb_arena *arena, const char *tool, const char *const *arguments);
