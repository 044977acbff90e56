// A file that states no type can be read as a wrong one, and a tolerance then passes differences of any size.
#pragma once

#include "arrays/tally.h"

// What the first side's numbers seem to be instead of `type`, as words for a message; or NULL.
const char *sb_likelier_type(const sb_tally *tally, sb_dtype type);
