// Refuses runtime calls that are newer than samebits.
#pragma once

#include <libelf.h>
#include <stdint.h>

// Writes code at `place` that jumps to `target`. It takes 14 bytes.
void sb_write_jump(unsigned char *place, const void *target);

// The loader would end the process on binding a call that our runtime lacks. This binds each such call of a loaded file
// to a stub that refuses it by name. It comes too late for a file that is linked with `-z now`.
void sb_bind_unknown_calls(Elf *file, uintptr_t base);
