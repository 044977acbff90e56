// Reports the parts of a kernel's arithmetic that no replay can switch to the CPU's.
#pragma once

#include "analysis/common/launch_info.h"
#include "kernels/image.h"
#include "report/finding.h"

// Raises.
void sb_note_uncompared(sb_report *report, sb_kernel *kernel, const sb_launch_info *info);
