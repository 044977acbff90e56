// Puts the code of libsamebits down to the user's line that asked for it, where the compiler's line information does
// not: GCC says nothing of what it has inlined, and a function that stays a call has no caller's line.
#pragma once

#include "ptx/ir.h"

// Gives each call into the library its own copy of the function, whose lines count as inlined at the call. Raises.
void sb_name_call_sites(sb_arena *arena, sb_module *module);
