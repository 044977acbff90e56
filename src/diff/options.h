// The settings of a comparison.
#pragma once

#include "arrays/file.h"
#include "arrays/ulps.h"

typedef struct sb_diff_options {
    sb_file_options files[2];
    sb_layout shape; // with no axes unless given
    sb_tolerance tolerance;
    bool ignores_words;
    bool html; // whether to gather what only the HTML report shows
} sb_diff_options;
