// The environment in which a build's tools are diverted to wrap.h.
#pragma once

#include "base/arena.h"

// Sets this process's environment so that every nvcc under it is wrapped. `command` is samebits itself, `libraries` its
// lib/samebits, and `folder` a private one that outlasts the build. `nvcc` may be NULL. Raises.
void sb_wrap_builds(sb_arena *arena, const char *command, const char *libraries, const char *folder, const char *nvcc);
