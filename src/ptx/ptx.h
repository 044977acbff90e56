// PTX text to IR and back. These run under sb_protect and raise SB_MALFORMED or SB_UNSUPPORTED, with a message that
// names the instruction, its PTX line and its source line.
#pragma once

#include "ptx/ir.h"

// Parses and verifies. An unsupported instruction affects only its own function: see sb_function.refusal.
sb_module *sb_ptx_parse(sb_arena *arena, const char *text, size_t length);

// Joins modules of one arena, resolving declarations to definitions. What nobody defines stays undefined.
// It consumes the modules, and adds $N to the name of a private symbol that would clash.
sb_module *sb_ptx_link(sb_arena *arena, sb_module *const *modules, size_t count);

// Checks every instruction against the table. Passes must leave a function that verifies.
void sb_ptx_verify(const sb_function *function);

// Text that parses back to the same module. Unless a pass has left forms that are not PTX, or a function has lost its
// body, a driver takes it and computes what the module did.
char *sb_ptx_print(sb_arena *arena, const sb_module *module);

// Spells a form, as in "fma.rn.f64", and returns `text`. Never raises.
const char *sb_form_text(const sb_form *form, char *text, size_t size);
