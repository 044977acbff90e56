// What NumPy, PyTorch, pandas, R, Julia, MATLAB and spreadsheets put among an array's numbers when they print it. Each
// text here ends with a zero byte.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum sb_array_printer { SB_BY_ANYTHING, SB_BY_NUMPY, SB_BY_PYTORCH, SB_BY_R, SB_BY_JULIA } sb_array_printer;

sb_array_printer sb_array_printer_of(const char *text);

// These give the end of what begins at `at`, or NULL if it is something else. `text` is the whole text.

// A label with digits in it, such as R's [3,], Julia's heading or PyTorch's cuda:0.
const char *sb_past_label(const char *text, const char *at, sb_array_printer printer);
// NA, null or the like.
const char *sb_past_missing(const char *at);
// True or False, in any language's spelling.
const char *sb_past_truth(const char *at, bool *truth);

// Whether the word from `start` to `end` shows that numbers are left out. `run` numbers come straight before it on its
// line.
bool sb_is_elision(const char *text, const char *start, const char *end, uint64_t run);
