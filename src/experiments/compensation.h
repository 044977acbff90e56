// Recognizes compensated arithmetic in the user's code, which keeps values in one array and their rounding errors in
// another. Either array alone seems to have lost digits, but the pair has not.
#pragma once

#include "experiments/open_findings.h"

// Whether the result is either of two such arrays.
bool sb_is_compensated(const sb_host_result *result);
