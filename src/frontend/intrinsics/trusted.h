// Recognises the code of libsamebits, which is trusted: it gives the same bits everywhere, so it is neither examined
// nor changed, and what happens in it is reported at the user's line that called it.
#pragma once

#include "ptx/ir.h"

// What reports call every kernel of a trusted module.
#define SB_TRUSTED_KERNEL_NAME "libsamebits"

// Whether this is one of the modules that the library itself loads, from libsamebits/src/device.
bool sb_is_trusted_module(const char *ptx, size_t length);

// Whether a device function has one of the library's names.
bool sb_is_trusted_function(const sb_function *function);

// Sets `is_trusted` in each location that lies in the library's source, or was inlined into it.
void sb_mark_trusted_code(sb_module *module);

// GCC records no inlining, and a function that is not inlined has no caller's line. So this gives each call into the
// library its own copy of the function, located as if inlined at the call. The module must be marked first. Raises.
void sb_name_call_sites(sb_arena *arena, sb_module *module);
