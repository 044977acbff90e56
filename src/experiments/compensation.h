// A user's own compensated arithmetic, which leaves its values in one array and their rounding errors in another.
// Neither array alone has the digits, and the two together have lost none.
#pragma once

#include "experiments/conclusions.h"

// Whether the result is either of two such arrays.
bool sb_is_compensated(const sb_host_result *result);
