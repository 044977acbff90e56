// The verifier's checks of one instruction. The parser calls them too, so that its errors can point at the text.
#pragma once

#include "ptx/ir.h"

// What is wrong with the operands, or NULL. If one is at fault, sets `culprit` to it.
const char *sb_operands_fault(const sb_function *function, const sb_instruction *instruction,
                              const sb_operand **culprit);

// Whether a direct call passes and receives as many values as its callee declares.
bool sb_call_fits(const sb_instruction *call);
