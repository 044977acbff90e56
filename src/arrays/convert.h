// Other formats are read by their own Python libraries, in a child process that a damaged file can safely crash.
#pragma once

#include "arrays/signature.h"
#include "base/arena.h"

// Writes the arrays of the file `input` into the empty file `output`, as an .npz. Raises.
void sb_convert(sb_arena *arena, const char *name, const sb_signature *signature, int input, int output);
