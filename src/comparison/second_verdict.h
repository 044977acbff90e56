// Settles, from the second run, the gaps that the first left open.
#pragma once

#include "comparison/verdict.h"

// Adds to the report what the locator finds. `folder` is the second run's, or NULL if there was none. `shortfall` says
// why that run did not get as far as the first, or is NULL. Raises.
void sb_judge_second_run(sb_inquiry *inquiry, const char *folder, const char *shortfall);
