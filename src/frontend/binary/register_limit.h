// -maxrregcount is an option of ptxas's that PTX does not record. These write it into the PTX, which is all that
// samebits keeps of a module.
#pragma once

#include "base/arena.h"

// The count that follows "-maxrregcount" in these options, or 0.
unsigned sb_register_limit_in(const char *options);

// The text with a .maxnreg directive for each kernel that has no bounds of its own, on the same lines; or, for a limit
// of 0, the text itself. Raises.
const char *sb_limit_registers(sb_arena *arena, const char *ptx, unsigned limit);
