// Building one .cu file into a program, through a private cache.
#pragma once

#include "base/system.h"

// A source file to build into a program, whichever compiler takes it.
typedef struct sb_compilation {
    const char *source;
    sb_words flags;
    int gpu;
    const char *command, *libraries, *folder; // as for sb_wrap_builds
} sb_compilation;

// The program's path; or NULL, with what the compiler said in `complaint`. Leaves the environment as it was. Raises.
const char *sb_compile(sb_arena *arena, const sb_compilation *compilation, const char **complaint);

// The folder of built programs, created if necessary; NULL if no place is writable.
const char *sb_cache_folder(sb_arena *arena);
