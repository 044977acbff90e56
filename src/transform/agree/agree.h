// `run --as cpu --on gpu`: rewrites a program's PTX so that a card computes what a CPU would. Contraction is undone,
// ptxas is left nothing to fuse, fast math goes, casts and shifts are x86's, and math functions are the cure library's.
// host_math.c gives the host the same functions. Everything here raises.
#pragma once

#include "base/system.h"

// One module of a program, or of its reference build (see transform/vary.h). The text ends in a zero, and must last.
typedef struct sb_part {
    const char *text;
    bool is_reference;
    bool stays; // the caller links its machine code, and wants no text for it
} sb_part;

typedef struct sb_agreement sb_agreement;

// It lives in the arena. `driver` is the release of CUDA that is to load it, such as 13000.
sb_agreement *sb_agreement_new(sb_arena *arena, const sb_part *parts, size_t count, int driver);

// The names of the program's kernels.
sb_words sb_agreement_kernels(const sb_agreement *agreement);

// Holds a kernel to this many registers, in the texts that are asked for later.
void sb_agreement_limit(sb_agreement *agreement, const char *entry, int registers);

// The modules to load, which need linking if there are several or if a part stays. None if the program's own will do.
sb_words sb_agreement_texts(const sb_agreement *agreement);

// In sentences, what may still differ from the CPU in a kernel, and what would settle it.
sb_words sb_agreement_unsettled(const sb_agreement *agreement, const char *entry, const char *name);
