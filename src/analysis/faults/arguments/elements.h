// Decides whether a kernel has taken an array's elements for another type than the host has given them.
#pragma once

#include "analysis/common/check.h"
#include "analysis/faults/arguments/footprints.h"

// Returns whether it has reported a fault. Raises.
bool sb_check_elements(sb_checker *checker, const sb_footprints *footprints, const sb_host_array *array);
