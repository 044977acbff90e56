// The arrays in a file that --expect names, as doubles. Functions here raise.
#pragma once

#include "arrays/arrays.h"

typedef struct sb_saved_result {
    sb_dtype type;    // of the numbers, or of their parts if they are complex; of kind 0 for text
    sb_layout layout; // of the numbers
    bool has_shape;
    uint64_t count;            // of the values, which is 0 if this reading of the file gives none
    double *values;            // in row-major order
    const double *rests;       // what a long integer's double lacks; NULL for other types
    const double *resolutions; // of text: half a unit of each number's last digit
    int digits;                // of text: the most that any number has
} sb_saved_result;

typedef struct sb_saved_file {
    sb_file_options options;
    sb_arrays arrays;
} sb_saved_file;

// It must be closed even if this raises.
void sb_open_saved_file(sb_arena *arena, const char *path, sb_saved_file *file);

// Whether the file leaves the type of its numbers unsaid, as a raw or Fortran file does.
bool sb_lacks_type(const sb_saved_file *file);

// `type` serves if the file lacks one. Text is read without its titles and labels if it then has `count` numbers.
sb_saved_result sb_read_saved_result(sb_arena *arena, sb_saved_file *file, const sb_member *member, sb_dtype type,
                                     uint64_t count);
