// Calls that CUDA added after samebits was made.
#pragma once

#include <libelf.h>
#include <stdint.h>

// Writes code at `place` that jumps to `target`. It takes 14 bytes.
void sb_write_jump(unsigned char *place, const void *target);

// A call of the runtime's that ours lacks would end the process when the loader came to bind it. This binds each such
// call of a loaded file to code that refuses it by name. It comes too late for a file that is linked with `-z now`.
void sb_bind_unknown_calls(Elf *file, uintptr_t base);
