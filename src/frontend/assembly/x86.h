// Reads one x86-64 instruction as GCC writes it, in AT&T syntax.
#pragma once

#include "base/arena.h"
#include "frontend/assembly/probe.h"

typedef struct sb_x86_instruction {
    sb_host_instruction meaning; // its action is none if it is not known
    const char *address;         // the memory operand, or NULL
    bool is_fixed; // it cannot be copied: a call, a jump, a prefix, or a part of a sequence for the linker
    bool reads_flags, asks_if_equal;
} sb_x86_instruction;

// `text` starts at the mnemonic and has no comment. Raises only for memory.
sb_x86_instruction sb_read_x86(sb_arena *arena, const char *text);
