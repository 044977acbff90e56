// Asks NVIDIA's own assembler what it makes of a module's PTX: the nvJitLink that the program has loaded, or else the
// ptxas that lies with nvcc. SAMEBITS_PTXAS names another ptxas, or, if it is empty, none at all. No file is written.
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "ptxas/sass/sass.h"

// One PTX text of a module, with the answers that it has had.
typedef struct sb_unit {
    sb_slice text;
    int gpu;
    bool is_linked; // with other texts
    sb_map answers;
} sb_unit;

typedef struct sb_answer {
    const sb_sass *code;
    const char *failure; // if there is no code: why, as a clause for the user
} sb_answer;

// The code of a kernel and all that it calls, or with no `entry`, of the whole unit. Each is compiled once. Raises.
sb_answer sb_ask_ptxas(sb_arena *arena, sb_unit *unit, const char *entry);
