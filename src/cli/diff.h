// `samebits diff`: compares two saved results, and reports.
#pragma once

#include "cli/options.h"

// Returns the exit status, which means what cmp's does. Raises.
int sb_diff_command(sb_arena *arena, const sb_options *options);
