// Passes what the user's CPU code does with its values to the driver, whose check of transfers needs it.
#pragma once

#include "comparison/pair.h"

#include <stdbool.h>

// Does nothing in a process that has no driver of ours.
void sb_check_pair(const sb_pair *pair, bool has_gpu_side);
