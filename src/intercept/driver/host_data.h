// Tells the session of the program's copies. The relay shares this.
#pragma once

#include "intercept/driver/refusal.h"

// For a copy that CUDA accepts, before the session's memory changes. The caller holds the lock.
void sb_note_copy(const CUDA_MEMCPY3D *copy, sb_place place);
