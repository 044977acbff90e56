// The transitive closure of some functions and variables over calls, addresses and initializers.
#pragma once

#include "base/map.h"
#include "ptx/ir.h"

// Set `arena`, and leave the rest zero.
typedef struct sb_closure {
    sb_arena *arena;
    SB_LIST(sb_function *) functions;
    SB_LIST(sb_variable *) variables; // of the module's own scope, or of a function's
    bool calls_indirectly;
    sb_map members;
} sb_closure;

// These add a symbol, which may be NULL, and all that it mentions. They raise.
void sb_close_over_function(sb_closure *closure, sb_function *function);
void sb_close_over_variable(sb_closure *closure, sb_variable *variable);

bool sb_closure_has(const sb_closure *closure, const void *symbol);
