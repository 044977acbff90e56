// A position in the user's source.
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <string.h>

// `file` is NULL when the place is unknown. Whoever makes a place keeps `file` alive until the process ends or the
// module that it belongs to is unloaded.
typedef struct sb_place {
    const char *file;
    int line, column; // from 1; the column is 0 when unknown
} sb_place;

// Places on one line count as the same, whatever their columns.
static inline bool sb_is_same_place(sb_place one, sb_place other)
{
    return one.line == other.line &&
           (one.file == other.file || (one.file && other.file && strcmp(one.file, other.file) == 0));
}

// Comes before the absolute path of a Python file, where the place is in a string of CUDA C. The path still opens.
#define SB_EMBEDDED_MARK "/."

static inline bool sb_is_embedded(const char *file)
{
    return file && sb_starts_with(file, SB_EMBEDDED_MARK "/") && sb_ends_with(file, ".py");
}

// Whether a place's file, which may be NULL, holds Python. IPython's terminal names its cells without an ending.
static inline bool sb_is_python_file(const char *file)
{
    return file && !sb_is_embedded(file) && (sb_ends_with(file, ".py") || strstr(file, "<ipython-input-"));
}
