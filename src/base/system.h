// Other programs: finding them, preparing their environment and running them. These raise.
#pragma once

#include "base/files.h"
#include "base/text.h"

#include <stdio.h>

// The folders that PATH lists.
sb_words sb_path_folders(sb_arena *arena);
// The program that a shell would run under this name, or NULL.
const char *sb_find_on_path(sb_arena *arena, const char *name);

// These put `item` first, or last, in a colon-separated environment variable.
void sb_prepend(sb_arena *arena, const char *variable, const char *item);
void sb_append(sb_arena *arena, const char *variable, const char *item);

sb_words sb_save_environment(sb_arena *arena);
void sb_restore_environment(sb_words saved);

// Runs a command to its end and gives its status as a shell would. If `log` is not NULL, all output goes to that file.
int sb_execute(const char *const *command, const char *log);
