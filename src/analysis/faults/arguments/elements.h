// Decides whether a kernel has taken an array's elements for another type than the host has given them.
#pragma once

#include "analysis/common/watch.h"
#include "analysis/faults/arguments/footprints.h"

// Returns whether it has reported a fault. Raises.
bool sb_check_elements(sb_watch *watch, const sb_footprints *footprints, const sb_host_array *array);
