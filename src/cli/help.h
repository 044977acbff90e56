// What `--help` prints, and the manual page.
#pragma once

#include "base/arena.h"

#include <stdio.h>

// The help of a command, or with NULL that of samebits as a whole. Raises if there is no such command.
void sb_write_help(FILE *out, sb_arena *arena, const char *command);

// In the man macros of roff. Raises.
void sb_write_manual(FILE *out, sb_arena *arena);
