// From what the program's processes left behind to the one JSON report. These raise.
#pragma once

#include "cli/options.h"
#include "cli/supervise.h"
#include "report/source.h"

json_t *sb_empty_report(sb_arena *arena, const sb_options *options);

// Adds a sentence to the report's "errors", "warnings" or "unchecked".
void sb_remark(json_t *report, const char *list, const char *sentence);

// Merges, suppresses, ranks and cures, and says what the program's ending means for the report.
void sb_collect(json_t *report, sb_source *source, const sb_options *options, const sb_pulses *pulses,
                sb_ending ending);
