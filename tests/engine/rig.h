// Runs a kernel written in PTX on one buffer of 32-bit words.
#pragma once

#include "engine/engine.h"
#include "unit.h"

enum { RIG_WORDS = 1 << 16 };

typedef struct rig {
    sb_arena arena;
    sb_launch launch; // a test may change it between rig_load and rig_run
    sb_outcome outcome;
    sb_allocation *buffer;
    uint32_t *words;
    bool portable;
} rig;

int rig_setup(void **state);
int rig_teardown(void **state);

// `body` finds %p0 to %p7, %r0 to %r15 and %d0 to %d7 declared, the buffer's address in %base, its thread's number in
// the block in %t and in the grid in %i, and the address of word %i in %own. `functions` stands before the kernel.
void rig_load(rig *bench, const char *functions, const char *body, uint32_t blocks, uint32_t threads);
// The same, with enough steps before `body` for 2,000 warps to be worth several threads. They leave a hash in %r0.
void rig_load_long(rig *bench, const char *functions, const char *body, uint32_t blocks, uint32_t threads);
sb_result_code rig_run(rig *bench);
