// Checks how many arguments a launch is passed, and that each scalar reaches the kernel with its value.
#pragma once

#include "analysis/common/check.h"

// `info->passed` must be set. Returns whether it has reported a fault. Raises.
bool sb_check_scalars(sb_arena *scratch, const sb_launch_info *info, sb_report *report);
