// A source file to build into a program, whichever compiler takes it.
#pragma once

#include "base/system.h"

typedef struct sb_compilation {
    const char *source;
    sb_words flags;
    int gpu;
    const char *command, *libraries, *folder; // as for sb_wrap_builds
} sb_compilation;
