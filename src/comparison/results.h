// Puts the comparisons into words, as the report's "cpu_results".
#pragma once

#include "comparison/verdict.h"

// One for each place in the program, and each array of --expect. Raises.
void sb_report_comparisons(const sb_inquiry *inquiry);
