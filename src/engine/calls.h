// Calls as jumps. Each function has one set of slots; a lane's own registers say where its frame is and where it
// returns to, so lanes that came from different calls can share a function's code.
#pragma once

#include "engine/emit.h"

void sb_lower_entry(sb_emitter *emitter);
void sb_lower_call(sb_emitter *emitter);

// Fills the routine's exit basic block, which must be the current one.
void sb_lower_exit(sb_emitter *emitter);
