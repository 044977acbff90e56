// The launches that a card refuses.
#pragma once

#include "analysis/common/launch_info.h"
#include "report/finding.h"

enum { SB_MOST_REGISTERS = 255 }; // of a thread

// How many warps fit a multiprocessor's registers, at this many for each thread; and so the threads that a block may
// have.
unsigned sb_most_warps_for(unsigned registers);
unsigned sb_most_threads_for(unsigned registers);

// Fails with SB_LAUNCH_REFUSED, and adds a `launch` finding at the host line, if the card would refuse this launch.
// `dynamic_shared_limit` is the function's attribute, or 0 for the default.
sb_result_code sb_check_limits(const sb_launch_info *info, uint32_t dynamic_shared_limit, sb_report *report,
                               sb_error *error);
