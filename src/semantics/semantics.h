// What each instruction that reads only its operands computes, for one thread. This is the reference: plain runs,
// experiments and checks all use it, and the engine's vector forms are tested against it.
#pragma once

#include "semantics/signature.h"

// The evaluator of result number `result`, or NULL when the form has none here. Result 1 is the q of setp's p|q and of
// lop3's d|p, or the carry flag of a .cc form; each piece that a mov unpacks is a result.
sb_evaluator *sb_evaluator_of(const sb_form *form, unsigned result, unsigned source_count);

// What an atom or red leaves in memory, from in[0], the old contents, and its operands. form->space is global or
// shared, never generic, since the two treat subnormals differently.
sb_evaluator *sb_evaluator_of_atomic(const sb_form *form);
