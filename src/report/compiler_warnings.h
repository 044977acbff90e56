// Passes on what the compilers have said about the lines of findings.
#pragma once

#include "report/source.h"

#include <jansson.h>

// How the name of a file ends that holds what a compiler has printed, in the command's private folder.
#define SB_COMPILER_LOG ".diagnostics"

typedef struct sb_compiler_warning {
    sb_place place;
    const char *text;
} sb_compiler_warning;

typedef SB_LIST(sb_compiler_warning) sb_compiler_warnings;

// Adds the warnings in what nvcc, NVRTC, GCC, Clang or gfortran has printed. Raises.
void sb_parse_warnings(sb_arena *arena, const char *log, sb_compiler_warnings *warnings);

// Reads each compiler's log in the source's folder. A finding with a warning at one of its lines gets
// "compiler_warnings", a list of {"file", "line", "text"}, and a sentence for each in its explanation. Raises.
void sb_add_compiler_warnings(sb_source *source, json_t *findings);
