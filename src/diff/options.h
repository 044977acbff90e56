// The command line of `samebits diff`.
#pragma once

#include "base/layout.h"

typedef enum sb_file_format {
    SB_FORMAT_UNKNOWN,
    SB_FORMAT_TEXT,
    SB_FORMAT_RAW,
    SB_FORMAT_FORTRAN,
    SB_FORMAT_NPY,
    SB_FORMAT_NPZ,
} sb_file_format;

// What the user has said of one file. All but the path may be zero.
typedef struct sb_file_options {
    const char *path, *label;
    const char *array; // the one to compare, of those that the file holds
    sb_file_format format;
    sb_dtype type;
    char order;   // C or F
    char decimal; // a point or a comma
    uint64_t skip;
} sb_file_options;

// A pair passes if it is within `ulps`, or within absolute + relative * the larger magnitude.
typedef struct sb_tolerance {
    double ulps, relative, absolute;
} sb_tolerance;

typedef struct sb_diff_options {
    sb_file_options files[2];
    sb_layout shape; // with no axes unless given
    sb_tolerance tolerance;
    const char *json, *html;
    bool ignores_words, wants_help;
} sb_diff_options;

extern const char sb_diff_usage[];

// `words` follows "diff", and ends with NULL. Raises.
sb_diff_options sb_parse_diff_options(sb_arena *arena, const char *const *words);
