// Words each finding's remedy in the language of the user's file.
#pragma once

#include "report/source.h"

#include <jansson.h>

// How the program can be run again.
typedef struct sb_rerun {
    const char *words; // what follows `samebits run --as ...`, quoted for a shell
    bool on_card;      // the report was made on a card
    bool runs_on_cpu;  // nothing is known to need a card
} sb_rerun;

// Gives each finding its "cures", a list of {"goal", "text", "edits"}, where an edit {"file", "line", "code"} replaces
// that line; and "cure", the same as plain text. Raises.
void sb_add_cures(sb_source *source, json_t *findings, const sb_rerun *rerun);
