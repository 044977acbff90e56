// The command line of `samebits diff`.
#pragma once

#include "arrays/file.h"
#include "arrays/ulps.h"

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
