// Tells libsamebits-host.so where the GPU's values and its inputs lie in the host's memory. The relay shares this. The
// caller holds the lock.
#pragma once

#include "intercept/driver/refusal.h"

// From now on, tells of the session's launches, and of what they write in the host's memory.
void sb_show_launches(sb_session *session);

// For a copy that CUDA has accepted. Unless it `is_done`, it may still be running.
void sb_show_copy(const CUDA_MEMCPY3D *copy, bool is_done);
