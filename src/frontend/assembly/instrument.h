// Adds dormant probes (probe.h) to the assembly that GCC wrote for x86-64. The compiler has made all its choices by
// then, so the program computes the same bits as without them.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdio.h>

// False, with nothing written, if the text is not such assembly or has no code. Raises only for memory.
bool sb_instrument_assembly(sb_arena *arena, const char *text, FILE *out);
