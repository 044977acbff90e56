// File names that last as long as the process, so that places can point to them.
#pragma once

#include <elfutils/libdw.h>

// A copy of `file`, made absolute if it comes from a compilation unit. `unit` may be NULL.
const char *sb_lasting_path(Dwarf_Die *unit, const char *file);
