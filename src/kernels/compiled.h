// A kernel's functions as ptxas leaves them. Each is compiled when it is first needed.
#pragma once

#include "ptxas/ptxas.h"

enum { SB_FIRST_FERMI = 20 };

typedef struct sb_compiled {
    sb_function function, on_later_cards; // which differ only for the Tesla generation
    sb_function in_reference;             // with library calls replaced by intrinsics
    const sb_instruction *uncertain;      // an instruction whose fusing could not be predicted
    const char *failure;                  // why ptxas gave no answer, if it was run and failed
} sb_compiled;

// Starts zeroed but for `gpu`. All of these raise.
typedef struct sb_compiler {
    int gpu;
    sb_map units, compiled;
} sb_compiler;

// Notes the text that a module's functions were parsed from, which must outlive the arena's use.
void sb_compiler_add(sb_arena *arena, sb_compiler *compiler, const sb_module *module, sb_slice text, bool is_linked);

// ptxas may inline a function, so each kernel has its own.
const sb_compiled *sb_compiled_for(sb_arena *arena, sb_compiler *compiler, const sb_function *kernel,
                                   const sb_function *function);
