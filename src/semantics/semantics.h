// What each instruction that reads only its operands computes, for one thread. This is the reference: plain runs,
// experiments and checks all use it, and the engine's vector forms are tested against it.
#pragma once

#include "ptx/form.h"

enum { SB_MOST_SOURCES = 5 };

// Computes one result of an instruction, for one thread.
// `in` holds the sources in the order written, each zero-extended from its type's width; a predicate is 0 or 1, with
// any `!` applied; addc, subc and madc get the carry flag as one more source. Bits of the result above its type's
// width are ignored. The caller rounds to nearest, and the function leaves it so.
typedef uint64_t sb_evaluator(const sb_form *form, const uint64_t in[SB_MOST_SOURCES]);

// The evaluator of result number `result`, or NULL when the form has none here. Result 1 is the q of setp's p|q and of
// lop3's d|p, or the carry flag of a .cc form; each piece that a mov unpacks is a result.
sb_evaluator *sb_evaluator_of(const sb_form *form, unsigned result, unsigned source_count);

// What an atom or red leaves in memory, from in[0], the old contents, and its operands. form->space is global or
// shared, never generic, since the two treat subnormals differently.
sb_evaluator *sb_evaluator_of_atomic(const sb_form *form);

// The forms whose rounding is .approx or .full, bit for bit as an H100 computes them. NULL if PTX has no such form.
sb_evaluator *sb_evaluator_of_approximate(const sb_form *form);
