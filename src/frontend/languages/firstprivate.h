// OpenACC and OpenMP give a region its own copy of each scalar that no clause names. What the region stores there
// never leaves the device, and GCC drops the store, so only GCC's dump of the program shows it.
#pragma once

#include "base/arena.h"
#include "base/place.h"

// The dump of -fdump-tree-gimple-lineno, in the command's private folder.
#define SB_GIMPLE_DUMP "program.gimple"

typedef struct sb_lost_store {
    const char *name;       // NULL for none
    int stored_at, used_at; // lines; the second is 0 if the variable goes back to the procedure's caller
} sb_lost_store;

// A scalar that the region at this directive assigns, and that the host goes on to read. `source` is the text of the
// directive's file. Raises.
sb_lost_store sb_find_lost_store(sb_arena *arena, const char *dump, const char *source, sb_place directive);
