// Writing the user's text into HTML, where it stays text.
#pragma once

#include <stdio.h>

// Writes `pattern`, which is markup, with each $ replaced by the next argument, a string, escaped.
void sb_markup(FILE *out, const char *pattern, ...);
