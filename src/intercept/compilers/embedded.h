// Finds a string of CUDA C in the user's Python source, so that its kernels can have the lines of that file. These
// raise.
#pragma once

#include "base/arena.h"
#include "base/place.h"

// By line of the string, from 1: where it stands, with the columns to add. The line is 0 where it was not found.
typedef SB_LIST(sb_place) sb_embedding;

// Looks in the file of `caller`, and then in the Python files beside it. Empty if the string is in none.
sb_embedding sb_find_embedding(sb_arena *arena, const char *text, sb_place caller);

// `place` is in the string. It is returned as it is if its line was not found.
sb_place sb_embedded_place(sb_embedding embedding, sb_place place);

// Moves the line information of one of the PTX's files to the Python file. `path` is in that file's directive.
const char *sb_embed_lines(sb_arena *arena, const char *ptx, const char *path, sb_embedding embedding);
