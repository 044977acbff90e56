// From PROGRAM to a command line and an environment in which its CUDA calls come to samebits. These raise.
#pragma once

#include "cli/options.h"

// Where samebits is, and its private folder for this run.
typedef struct sb_home {
    const char *command, *libraries, *folder;
} sb_home;

// Builds a source file if need be. The result is empty if that failed, and `complaint` then says why.
sb_words sb_resolve_program(sb_arena *arena, const sb_options *options, sb_home home, const char **complaint);

// Changes this process's environment, for the program to inherit.
void sb_prepare_environment(sb_arena *arena, const sb_options *options, sb_home home);
