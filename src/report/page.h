// What the pages of `why` and `diff` share.
#pragma once

#include "base/output.h"

#include <jansson.h>
#include <stdio.h>

extern const sb_output_kind sb_page_output;

// Everything up to the first section, under the title "samebits VERB SUBJECT".
void sb_open_page(FILE *out, const char *verb, const char *subject, const char *summary);

// A section, if there are any sentences. `item` is the markup of one.
void sb_write_sentences(FILE *out, const json_t *sentences, const char *class, const char *title, const char *item);
