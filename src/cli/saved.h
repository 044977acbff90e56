// A launch that --capture saved, given in place of a program.
#pragma once

#include "cli/program.h"
#include "report/source.h"

// Whether this is a file that only a capture could be: it starts as one, or is nothing that could be run.
bool sb_is_saved_launch(sb_arena *arena, const char *path);

// The command that runs it. Has `source` quote the capture's lines and no file of this machine, and takes its card
// unless one was chosen. Raises.
sb_words sb_open_saved_launch(sb_options *options, sb_source *source, sb_home home);
