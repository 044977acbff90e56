// The instructions whose rounding is .approx or .full, bit for bit as an H100 computes them.
#pragma once

#include "semantics/signature.h"

// NULL when PTX has no such approximate form.
sb_evaluator *sb_evaluator_of_approximate(const sb_form *form);
