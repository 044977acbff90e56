// A line of progress on the terminal's bottom row. The rows above it scroll by themselves meanwhile, so the program's
// own output, which the command never sees, cannot run into it.
#pragma once

#include "base/pulse.h"

// All zeros is a terminal as it was found.
typedef struct sb_progress {
    int row; // the one that is reserved
} sb_progress;

void sb_progress_show(sb_progress *progress, const sb_pulse *pulse, double seconds);
void sb_progress_hide(sb_progress *progress);
