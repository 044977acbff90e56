// Suspects an upload that the host has since overtaken, and a copy that has left part of an array behind.
#pragma once

#include "analysis/faults/transfers/state.h"

// Before a launch that is given this allocation: puts what the host holds now into a trial. Raises.
void sb_try_host_changes(sb_transfers *transfers, const sb_launch_info *info, const sb_allocation *allocation);

// After a copy within the device: if it is of a fraction of two arrays of one size, copies the rest in a trial. Raises.
void sb_try_whole_copy(sb_transfers *transfers, const sb_transfer *transfer);
