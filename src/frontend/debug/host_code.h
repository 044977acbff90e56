// The process's own debugging information, for host code.
#pragma once

#include "base/place.h"
#include "frontend/debug/lasting_path.h"

#include <stdbool.h>
#include <stdint.h>

// Calls `visit`, under a lock, with the scopes around `address` from the innermost out, their compilation unit, and the
// address less its load bias. It is not called for code without debugging information, or for samebits's own.
typedef void sb_scope_visitor(Dwarf_Die *unit, Dwarf_Addr address, Dwarf_Die *scopes, int count, void *context);
void sb_visit_scopes(uintptr_t address, sb_scope_visitor *visit, void *context);

// The innermost frame of this thread's stack, in C or Python, that is the user's own code. Each return address is
// looked up once.
sb_place sb_caller_line(void);

// The same for the code that a signal has interrupted, in its handler. It may wait for Python's lock.
sb_place sb_interrupted_line(void);

// The same for the one call that returns to this address.
sb_place sb_line_of_call(const void *return_address);

// The type of a variable or member, or the target of a type, without typedefs and qualifiers.
bool sb_dwarf_type(Dwarf_Die *entry, Dwarf_Die *type);

// The address of the function of this name in the program or library that holds `address`, or 0.
uintptr_t sb_symbol_beside(uintptr_t address, const char *name);
