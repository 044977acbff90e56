// Merges the reports that the program's processes saved into one. These raise.
#pragma once

#include "cli/options.h"
#include "cli/supervise.h"

json_t *sb_empty_report(sb_arena *arena, const sb_options *options);

// Adds a sentence to the report's "errors", "warnings" or "unchecked".
void sb_remark(json_t *report, const char *list, const char *sentence);

// Appends the entries of `saved` to `entries`, and merges its other keys into the report.
void sb_merge_report(json_t *report, json_t *entries, json_t *saved);

// Leaves the report with the "entries" of all processes, for sb_conclude_report.
void sb_collect(json_t *report, sb_arena *arena, const sb_options *options, const sb_processes *processes,
                sb_program_ending ending);
