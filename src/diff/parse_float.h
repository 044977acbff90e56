// The fast_float library, for C. It rounds correctly, as strtod does, in a fraction of the time.
#pragma once

#include <stdbool.h>

// Whether the text is exactly one decimal number in C's notation. Out of range, the value is zero or infinite.
bool sb_parse_float(const char *text, const char *end, bool to_float, double *value);
