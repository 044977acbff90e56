// Finds the operation that first produced a NaN or an infinity that a launch stored.
#pragma once

#include "experiments/snapshot.h"

// Adds to `nan_origins`, the array that the report shows as "non_finite", once for each kernel. Raises.
void sb_find_non_finite(sb_snapshot *snapshot, json_t *nan_origins);
