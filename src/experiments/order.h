// The cause `order`: a sum across threads whose value depends on the order of its terms.
#pragma once

#include "analysis/values/sums.h"
#include "experiments/downloads.h"
#include "experiments/open_findings.h"
#include "experiments/snapshot.h"

// Examines the sums that `sums` has just recorded from the launch. Raises.
void sb_find_order(sb_snapshot *snapshot, sb_open_findings *findings, sb_sums *sums, sb_recorder *recorder);
