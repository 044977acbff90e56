// Cuts PTX down to what one kernel needs, so that a capture holds no other kernel's code or constants. Raises.
#pragma once

#include "base/map.h"
#include "base/words.h"

#include <stdbool.h>

// Set the first three members, and leave the rest zero.
typedef struct sb_pruning {
    sb_arena *arena;
    sb_words roots;        // functions, by their names after linking
    bool calls_indirectly; // so the functions that are kept must still have their addresses taken
    sb_map is_needed;
    sb_words needed;
    size_t module_count;
} sb_pruning;

// Replaces each module of one link by its pruned form, in which symbols link to the same names as before. A later call
// also keeps whatever has a name that an earlier one kept, since a twin shares the variables of its module.
void sb_prune(sb_pruning *pruning, const char **texts, size_t count);

// Whether the latest call kept this symbol, named as it is after linking.
bool sb_is_kept(const sb_pruning *pruning, const char *name);
