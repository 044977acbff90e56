// Decides whether a kernel has taken an array with other strides for a dense one in row-major order. These raise.
#pragma once

#include "analysis/faults/arguments/footprints.h"
#include "analysis/faults/transfers/trials.h"

// Returns whether it has reported a fault.
bool sb_check_strides(sb_checker *checker, const sb_footprints *footprints, const sb_host_array *array);

// A kernel may be written for any order, so often only the CPU result can tell. Before a kernel's first launch with
// such arrays, this puts each into one trial, in row-major order.
void sb_try_row_major(sb_trials *trials, sb_arena *arena, sb_string_pool *strings, const sb_launch_info *info,
                      const sb_host_array *array);
bool sb_has_row_major_trial(sb_trials *trials, const sb_launch_info *info);
