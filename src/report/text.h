// The report as people read it, in a terminal or a log. Control characters in the user's text are shown, not obeyed.
#pragma once

#include "base/settings.h"
#include "report/source.h"

#include <jansson.h>

typedef struct sb_terminal {
    FILE *out;
    int width;
    bool colour;
} sb_terminal;

void sb_print_error(sb_terminal terminal, const char *message);

// What `command` has to say of a finished JSON report. Raises.
void sb_print_report(sb_terminal terminal, sb_source *source, const json_t *report, sb_command command);
