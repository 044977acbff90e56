// Pairs off the numbers of a text with those of another text, or of a stored array. These raise.
#pragma once

#include "arrays/stored.h"
#include "diff/outcome.h"

void sb_compare_texts(sb_arena *arena, const sb_file *const files[2], sb_diff_outcome *outcome);

// The text is on side `side`, which is 0 or 1.
void sb_compare_text_with_array(sb_arena *arena, const sb_file *file, int side, sb_stored *array,
                                sb_diff_outcome *outcome);
