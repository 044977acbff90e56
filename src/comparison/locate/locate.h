// Finds where the kernels and the user's CPU code first part, from the logs of a second run.
#pragma once

#include "comparison/pair.h"
#include "report/finding.h"

typedef enum sb_location_outcome {
    SB_LOCATED,        // the report has a new finding: logic, or narrowing
    SB_ONLY_ROUNDING,  // the two computations track each other, and only amplify rounding
    SB_ANOTHER_METHOD, // the CPU result was reached in another way, as a known solution is
    SB_NOT_LOCATED,
} sb_location_outcome;

// `folder` holds the second run's logs, and `pair` is that run's. Raises.
sb_location_outcome sb_locate_gap(sb_report *report, const char *folder, const sb_pair *pair);
