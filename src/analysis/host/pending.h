// Races between the host's own accesses and the device's work that it has not waited for. These may raise.
#pragma once

#include "analysis/host/sites.h"

// Whether the kernel has a system-wide fence or atomic, or a volatile access to global memory. Without one, CUDA's
// memory model gives it no way to order its work with the host's before it ends.
bool sb_may_signal_host(const sb_program *program);

// Asks for guards on the accesses in the history of the allocation at `address` that the host cannot know to be
// complete. Returns whether there are any.
bool sb_guard_pending(sb_guard_request *request, const sb_history *history, sb_clocks *clocks, uint64_t address);

// `event` is an SB_HOST_LOAD or an SB_HOST_STORE in one of those spans.
void sb_judge_host_access(sb_report *report, sb_clocks *clocks, const sb_host_event *event);
