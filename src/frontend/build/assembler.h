// Wrapping the host's assembler, so that the user's CPU code carries probes (assembly/probe.h).
#pragma once

#include "base/words.h"

// Runs the assembler's command, and gives its status. What cannot be instrumented is assembled as it is. Raises.
int sb_wrap_assembler(sb_arena *arena, sb_words command);
