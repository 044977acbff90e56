// Suspects an upload that the host has since overtaken, or that has left part of the host's array behind.
#pragma once

#include "analysis/faults/transfers/state.h"

// Before a launch that is given this allocation: puts what the host holds now into a trial. Raises.
void sb_try_host_changes(sb_transfers *transfers, const sb_launch_info *info, const sb_allocation *allocation);
