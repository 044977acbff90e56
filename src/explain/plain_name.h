// The name that the user wrote, from a C++ symbol.
#pragma once

#include "base/arena.h"

// The last component, without namespaces, template arguments or parameters; any other symbol as it is. Raises.
const char *sb_plain_name(sb_arena *arena, const char *symbol);
