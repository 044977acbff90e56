// A line of progress on the terminal's bottom row. The rows above it scroll by themselves meanwhile, so the program's
// own output, which the command never sees, cannot run into it.
#pragma once

#include "base/progress.h"

// All zeros means that no line is shown.
typedef struct sb_progress_line {
    int row; // the one that is reserved
} sb_progress_line;

// Shows `purpose`, or if that is NULL, the launch in `progress`.
void sb_progress_line_show(sb_progress_line *shown, const char *purpose, const sb_progress *progress, double seconds);
void sb_progress_line_hide(sb_progress_line *shown);
