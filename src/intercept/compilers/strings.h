// Source code that a program gives NVRTC as a string. These functions raise.
#pragma once

#include "base/arena.h"

typedef struct sb_string_source {
    const char *name, *text;
} sb_string_source;

// Saves the text for the report to quote (see report/source.h), and returns `ptx` with its file named `<name>`. Lines
// that are found in the user's Python source become that file's. If the string is the contents of the file that it is
// named for, `ptx` is returned as it is.
const char *sb_name_string(sb_arena *arena, const char *ptx, sb_string_source source);

// Saves what NVRTC has said of the source, for the report (see report/compiler_warnings.h), under the same name.
void sb_keep_warnings(sb_arena *arena, const char *log, sb_string_source source);

// Tells the driver what each kernel of `ptx` calls its arrays in `source`.
void sb_describe_kernels(sb_arena *arena, const char *ptx, const char *source);
