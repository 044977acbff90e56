// An evaluator is the function that computes one result of an instruction, for one thread.
#pragma once

#include "ptx/form.h"

enum { SB_MOST_SOURCES = 5 };

// `in` holds the sources in the order written, each zero-extended from its type's width; a predicate is 0 or 1, with
// any `!` applied; addc, subc and madc get the carry flag as one more source. Bits of the result above its type's
// width are ignored. The caller rounds to nearest, and the function leaves it so.
typedef uint64_t sb_evaluator(const sb_form *form, const uint64_t in[SB_MOST_SOURCES]);
