// Where the value in a machine register was computed, and which loop an instruction is in.
#pragma once

#include "ptxas/sass/sass.h"

// What a value may be, once copies, selections and changes of sign are looked through. PTX is described in the same
// terms, so that the two can be compared.
typedef SB_LIST(uint64_t) sb_origins;

enum { SB_ORIGIN_CONSTANT, SB_ORIGIN_OTHER };

// A result of this line of PTX. `word` tells apart the parts of a load: it counts 32-bit words, and is a double's high
// one. It is 0 for anything but a load.
static inline uint64_t sb_origin_at(uint32_t line, uint32_t word)
{
    return (uint64_t)line << 32 | word;
}

// Adds an origin to the set, up to a limit of a few dozen.
void sb_note_origin(sb_arena *arena, sb_origins *origins, uint64_t origin);

typedef struct sb_sass_tracer sb_sass_tracer;

// The code must outlive the tracer.
sb_sass_tracer *sb_sass_tracer_of(sb_arena *arena, const sb_sass *code);

sb_origins sb_trace_source(sb_sass_tracer *tracer, uint32_t instruction, uint32_t source);

// How many instructions the smallest loop around this one has, and its first; zeros if there is no loop.
typedef struct sb_sass_loop {
    uint32_t first, size;
} sb_sass_loop;

sb_sass_loop sb_loop_around(const sb_sass_tracer *tracer, uint32_t instruction);
