// Cuts modules down to what one kernel needs, so that a capture holds no other kernel's code or constants. Raises.
#pragma once

#include "base/words.h"
#include "ptx/closure.h"

// Set `needed.arena` and `roots`, and leave the rest zero.
typedef struct sb_pruning {
    sb_closure needed;
    sb_words roots; // symbols, by their names after linking
    sb_map kept;    // the names of the variables that the latest call kept
    size_t module_count;
} sb_pruning;

// Prunes the modules of one link, so that symbols link to the same names as before. A later call also keeps variables
// named like those that an earlier one kept, since a reference build shares its module's variables.
void sb_prune(sb_pruning *pruning, sb_module *const *modules, size_t count);

// Whether the latest call kept this variable, named as it is after linking.
bool sb_is_kept(const sb_pruning *pruning, const char *name);
