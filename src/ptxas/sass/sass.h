// SASS, the machine code that ptxas makes for sm_75 and later cards, decoded just far enough to follow floating-point
// values from one instruction to the next. None of it is ever run.
#pragma once

#include "base/map.h"

#include <stdbool.h>

typedef enum sb_sass_kind {
    SB_SASS_OTHER,
    SB_SASS_ADD,      // sources[0] + sources[1]
    SB_SASS_MULTIPLY, // sources[0] * sources[1]
    SB_SASS_FMA,      // sources[0] * sources[1] + sources[2]
    SB_SASS_FUNCTION, // a conversion, or the special function unit's work
    SB_SASS_LOAD,
    SB_SASS_COPY, // gives one of its sources, but for the sign; with no source, a constant
    SB_SASS_BRANCH,
    SB_SASS_CALL,
    SB_SASS_LEAVE,
} sb_sass_kind;

// Uniform registers are numbered after a thread's own. Zero and constants count as registers that nothing writes.
enum { SB_SASS_ZERO = 255, SB_SASS_UNIFORM = 256, SB_SASS_CONSTANT = 511, SB_SASS_REGISTERS };

// A guard is a predicate's number, plus SB_SASS_NOT for its opposite.
enum { SB_SASS_ALWAYS = 7, SB_SASS_NOT = 8 };

typedef struct sb_sass_instruction {
    sb_sass_kind kind : 8;
    bool is_double; // its sources are pairs of registers, and name the low one
    bool may_pass;  // control may go on to the next instruction
    uint8_t guard;
    uint8_t predicates; // a bit for each that it may write
    uint8_t width;      // how many registers it writes, from `result` up
    uint8_t source_count;
    uint16_t result, sources[3];
    uint32_t target; // of a branch or call: an instruction, or UINT32_MAX if that is not known
    uint32_t line;   // of the PTX; only arithmetic's and loads' can be trusted
} sb_sass_instruction;

// All the functions of a cubin, end to end, as a list.
typedef struct sb_sass {
    sb_sass_instruction *items;
    uint32_t count, capacity;
    sb_map registers; // by name
} sb_sass;

enum { SB_SASS_BYTES = 16 };

// `index` is the instruction's place, from which branches count. `gpu` is 90 for sm_90.
sb_sass_instruction sb_sass_decode(const uint8_t *bytes, uint32_t index, int gpu);

// How many each of a kernel's threads has, or 0 if the cubin does not say.
unsigned sb_sass_registers(const sb_sass *code, const char *kernel);

// Reads a cubin that was made with line information. Raises SB_MALFORMED for anything else.
sb_sass sb_sass_read(sb_arena *arena, const void *cubin, size_t size, int gpu);
