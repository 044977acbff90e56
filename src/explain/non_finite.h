// Says where a NaN or an infinity that a launch stored was born.
#pragma once

#include "explain/trial.h"

// Adds to `births`, the array that the report shows as "non_finite", once for each kernel. Raises.
void sb_find_non_finite(sb_trial *trial, json_t *births);
