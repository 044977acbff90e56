// Embeds a reference build (see transform/vary.h) in the PTX that it belongs to, so that it cannot go stale or be
// mistaken for another module's. It takes the last lines of the text. They are comments, which become .file directives
// on their way into a fatbin because fatbinary drops comments. Neither form changes the machine code.
#pragma once

#include "base/arena.h"

#include <stdbool.h>

// Fast math changes some things at compile time, so a module built with it also has a strict reference build, made
// without it. Each part of the two builds then starts with one of these lines. The Python hook writes them too.
#define SB_FAST_PART "//fast twin\n"
#define SB_STRICT_PART "//strict twin\n"

// The program's PTX and that of the math functions' bodies, which may be empty.
typedef struct sb_reference {
    const char *program, *bodies;
} sb_reference;

// The lines to append. `strict` is all zeros for a module without fast math. Raises.
char *sb_reference_pack(sb_arena *arena, sb_reference reference, sb_reference strict);

// Turns those lines, if `ptx` has them, from comments into directives. Returns whether it did.
bool sb_reference_uncomment(char *ptx, size_t length);

// Takes the lines off `ptx` by shortening `length`, and gives the modules that were packed, each ended by a zero byte;
// or NULL if there are none. Raises.
const char *sb_reference_unpack(sb_arena *arena, const char *ptx, size_t *length, size_t *size);
