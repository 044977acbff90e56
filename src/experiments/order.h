// The cause `order`: a sum across threads that comes out otherwise when its terms are added in another order.
#pragma once

#include "analysis/values/sums.h"
#include "experiments/conclusions.h"
#include "experiments/trial.h"

// Looks at the sums that `sums` has just watched the trial's launch make. Raises.
void sb_find_order(sb_trial *trial, sb_conclusions *conclusions, sb_sums *sums);
