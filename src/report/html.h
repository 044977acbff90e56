// The report as one page that needs no network and runs no script.
#pragma once

#include "report/source.h"

#include <jansson.h>

// `public_command` is shown wherever the report has the user's command line. Raises.
void sb_write_page(FILE *out, sb_source *source, const json_t *report, const char *public_command);
