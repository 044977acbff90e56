// Explains the gap between the user's own GPU and CPU results, with a second run if the first cannot.
#pragma once

#include "cli/second_run.h"

// Adds "cpu_results", and any finding that the second run gives, to the report that sb_collect has left. Raises.
void sb_explain_gap(json_t *report, sb_arena *arena, const sb_options *options, sb_home home,
                    const sb_first_run *first);
