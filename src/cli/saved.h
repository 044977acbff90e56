// A launch that --capture saved, given in place of a program.
#pragma once

#include "cli/program.h"
#include "report/source.h"

// Whether the file must be a capture: it starts as one, or it cannot be run.
bool sb_is_saved_launch(sb_arena *arena, const char *path);

// Returns the command that replays it. Makes `source` quote only the capture's lines, and models the capture's card
// unless --gpu named one. Raises.
sb_words sb_open_saved_launch(sb_options *options, sb_source *source, sb_home home);
