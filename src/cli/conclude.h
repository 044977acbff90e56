// Turns the collected entries into the final report.
#pragma once

#include "cli/options.h"
#include "cli/supervise.h"
#include "report/source.h"

// Applies the suppressions, ranks the findings, adds their cures, and explains how the program ended. Raises.
void sb_conclude_report(json_t *report, sb_source *source, const sb_options *options, sb_program_ending ending);

// Comes last, once the report has all its errors, and even if the program never ran.
void sb_give_verdict(json_t *report, const sb_options *options);
