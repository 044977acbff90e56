// One instruction on seeded operands, as tools/record_forms runs it on a card and as samebits computes it.
//
// A form is PTX text such as "fma.rn.f32 %F0, %F4, %F5, %F6". Results are numbered from 0 and sources from 4, and the
// letter says what a register holds:
//   p a predicate       b, h, r, d an integer of 8, 16, 32 or 64 bits       c a count of bits       l a lane
//   H f16       B bf16       F f32       D f64       X f16x2       Y bf16x2
// The carry flag goes in after the last source and comes out as result 1. An atomic finds source 4 in memory, and its
// result is what it leaves there.
#pragma once

#include "ptx/ir.h"
#include "semantics/semantics.h"

enum { FORM_OPERANDS = 65536, FORM_RESULTS = 4 };
typedef uint64_t form_row[FORM_OPERANDS];

// The recorded hashes depend on every one of these.
void form_operands(const char *text, form_row sources[SB_MOST_SOURCES]);

// A kernel, form(table), that declares every such register and has this body; and its first instruction. Both raise.
const sb_module *form_module(sb_arena *arena, const char *body);
const sb_instruction *form_instruction(sb_arena *arena, const char *text);

// Computes the first `count` of each row. Unused results are zero. False when the form does not parse or has no
// evaluator.
bool form_compute(const char *text, unsigned count, form_row sources[SB_MOST_SOURCES], form_row results[FORM_RESULTS]);

uint64_t form_hash(form_row results[FORM_RESULTS]);

// Asks `holds` about each line of forms.txt. Returns their number if it holds for all; else prints the others and gives
// 0.
unsigned form_visit_recorded(const char *path, bool (*holds)(const char *text, uint64_t hash));
