// Says where a NaN or an infinity that a launch stored was born.
#pragma once

#include "experiments/trial.h"

// Adds to `nan_origins`, the array that the report shows as "non_finite", once for each kernel. Raises.
void sb_find_non_finite(sb_trial *trial, json_t *nan_origins);
