// From an instruction's dotted name to its form. ptx.h declares the way back, sb_form_text.
#pragma once

#include "ptx/ir.h"

typedef struct sb_mnemonic {
    sb_form form;
    bool ignores_operands; // it changes nothing that a program can compute; any result is zero
    bool has_policy;       // its last operand is a cache policy
    bool moves_pair;       // mov.v2, which is two movs
} sb_mnemonic;

// Returns NULL, or why samebits does not support the instruction.
const char *sb_read_mnemonic(const char *text, sb_mnemonic *mnemonic);
