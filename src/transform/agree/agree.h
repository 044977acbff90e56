// `run --as cpu --on gpu`: rewrites a program's PTX so that a card computes what a CPU would. It undoes contraction and
// fast math, stops ptxas from fusing, gives casts and shifts x86's results, and calls the correctly rounded math
// functions, which host_math.c gives the host too. Everything here raises.
#pragma once

#include "base/system.h"

// One module of a program, or of its reference build (see transform/vary.h). The text ends in a zero, and must last.
typedef struct sb_part {
    const char *text;
    bool is_reference;
    bool stays; // the caller links its machine code, and wants no text for it
} sb_part;

typedef struct sb_agreement sb_agreement;

// The result belongs to the arena. `driver` is the version of the CUDA driver that will load the code, such as 13000.
sb_agreement *sb_agreement_new(sb_arena *arena, const sb_part *parts, size_t count, int driver);

// The names of the program's kernels.
sb_words sb_agreement_kernels(const sb_agreement *agreement);

// Limits a kernel to this many registers, in the texts that are asked for later.
void sb_agreement_limit(sb_agreement *agreement, const char *entry, int registers);

// The modules to load, which need linking if there are several or if a part stays. Empty if nothing had to change.
sb_words sb_agreement_texts(const sb_agreement *agreement);

// In sentences, what may still differ from the CPU in a kernel, and what would settle it.
sb_words sb_agreement_unsettled(const sb_agreement *agreement, const char *entry, const char *name);
