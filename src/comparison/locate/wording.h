// Puts what the locator has found into a finding.
#pragma once

#include "comparison/locate/blame.h"
#include "report/finding.h"

// `cause` is logic or narrowing. Raises.
void sb_report_blame(sb_arena *arena, sb_report *report, sb_cause cause, const sb_matches *matches,
                     const sb_results *results, const sb_blame *blame);
