// Lists of words, such as command lines, and a shell's way of writing them. These raise.
#pragma once

#include "base/arena.h"

// Push NULL before running it as a command.
typedef SB_LIST(const char *) sb_words;

// `more` ends with NULL.
void sb_words_append(sb_arena *arena, sb_words *words, const char *const *more);
const char *sb_words_join(sb_arena *arena, sb_words words, const char *separator);
// "a, b and c", where `last_separator` is " and ".
const char *sb_words_list(sb_arena *arena, sb_words words, const char *last_separator);
// Splits at white space, with a shell's quotes and backslashes and nothing else of a shell's.
sb_words sb_words_split(sb_arena *arena, const char *text);
// The word as it would be typed into a shell.
const char *sb_quote(sb_arena *arena, const char *word);
