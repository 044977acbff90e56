// Words each finding's remedy in the language of the user's file.
#pragma once

#include "report/source.h"

#include <jansson.h>

// Gives each finding its "cures", a list of {"goal", "text", "edits"}, where an edit {"file", "line", "code"} replaces
// that line; and "cure", the same as plain text. `rerun` is what follows `samebits run --as ...` to run the program
// again, quoted for a shell. Raises.
void sb_add_cures(sb_source *source, json_t *findings, const char *rerun);
