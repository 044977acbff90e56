// From what the program's processes left behind to the one JSON report. These raise.
#pragma once

#include "cli/options.h"
#include "cli/supervise.h"
#include "report/source.h"

json_t *sb_empty_report(sb_arena *arena, const sb_options *options);

// Adds a sentence to the report's "errors", "warnings" or "unchecked".
void sb_remark(json_t *report, const char *list, const char *sentence);

// Merges what the processes left into the report, where it waits for sb_conclude_report.
void sb_collect(json_t *report, sb_arena *arena, const sb_options *options, const sb_processes *processes,
                sb_program_ending ending);

// Merges the MPI ranks' collected reports into an empty one, and gives the ending that stands for the job.
sb_program_ending sb_merge_ranks(json_t *report, sb_arena *arena, const json_t *ranks);

// Suppresses, ranks and cures, and says what the program's ending means for the report.
void sb_conclude_report(json_t *report, sb_source *source, const sb_options *options, sb_program_ending ending);
