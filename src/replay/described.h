// One launch of a .ptx file's kernel, as a JSON file describes it; docs/formats.md has the format.
#pragma once

#include "base/arena.h"
#include "device/session.h"

// Launches, then fetches every array as a program would. Raises, naming the file and the key, if the description is
// wrong or does not fit the kernel.
void sb_run_described(sb_session *session, sb_arena *arena, const char *ptx_path, const char *description_path);
