// Turns PROGRAM into a command line, and an environment in which its CUDA calls reach samebits. These raise.
#pragma once

#include "cli/options.h"

#define SB_HOST_LIBRARY "libsamebits-host.so"

// Where samebits is, and its private folder for this run.
typedef struct sb_home {
    const char *command, *libraries, *folder;
} sb_home;

// The Python that runs a .py file: a path, or a name for PATH.
const char *sb_find_python(sb_arena *arena, sb_home home);

// Builds a source file if need be. The result is empty if that failed, and `compile_error` then says why.
sb_words sb_resolve_program(sb_arena *arena, const sb_options *options, sb_home home, const char **compile_error);

// The command line that replays a capture, or a .ptx file and its launch.
sb_words sb_replay_command(sb_arena *arena, const char *const *words, sb_home home);

// Whether PROGRAM is a source file, or a command that PATH leads to.
bool sb_is_source_or_command(sb_arena *arena, const char *program);

// Changes this process's environment, for the program to inherit. On a card, its driver is left to the caller.
void sb_prepare_environment(sb_arena *arena, const sb_options *options, sb_home home);
