// What the .def tables say about each instruction, for the parser, the verifier and the printer.
#pragma once

#include "ptx/ir.h"

// A letter for each operand. Those after `?` may be left out, and `*` repeats the last.
//   t  of the form's type          u  a u32            a  an address in brackets     f  a function or its address
//   s  of its source type          p  a predicate      g  an address, bare           c  an argument or result of a call
//   w  t, or twice that if .wide   x  u or p           l  a label                    h  a piece that a mov packs
//   v  a t for each element of the vector
typedef const char *sb_signature;

// The signature of an instruction's results, or of its sources.
sb_signature sb_signature_of(const sb_instruction *instruction, bool results);

// The letter of one operand, or 0 if there can be none at that index.
char sb_role_at(sb_signature signature, const sb_form *form, uint32_t index);

// The type in which the instruction takes an operand of that role.
sb_type sb_role_type(char role, const sb_form *form, const sb_operand *operand, const sb_function *function);

// Adds one dotted word of a mnemonic to the form. Returns false if the operation takes no such word.
bool sb_form_add(sb_form *form, const char *word, size_t length);

// Why the form is invalid, or NULL.
const char *sb_form_fault(const sb_form *form);

// Whether `.sync` is part of the operation's name.
bool sb_op_syncs(sb_op op);

// Lookups by spelling give SB_OP_COUNT, SB_TYPE_NONE and SB_SPECIAL_COUNT for a word that they do not know.
sb_op sb_op_named(const char *word, size_t length);
sb_type sb_type_named(const char *word, size_t length);
sb_special sb_special_named(const char *word, size_t length);

const char *sb_type_name(sb_type type);
const char *sb_modifier_name(sb_modifier modifier);
const char *sb_flag_name(sb_flag flag);
const char *sb_special_name(sb_special special);

// verify.c

// What is wrong with the operands, or NULL. If one is at fault, sets `culprit` to it.
const char *sb_operands_fault(const sb_function *function, const sb_instruction *instruction,
                              const sb_operand **culprit);

// Whether a direct call passes and receives as many values as its callee declares.
bool sb_call_fits(const sb_instruction *call);

// mnemonic.c

typedef struct sb_mnemonic {
    sb_form form;
    bool ignores_operands; // it changes nothing that a program can compute; any result is zero
    bool has_policy;       // its last operand is a cache policy
    bool moves_pair;       // mov.v2, which is two movs
} sb_mnemonic;

// Returns NULL, or why samebits does not support the instruction.
const char *sb_read_mnemonic(const char *text, sb_mnemonic *mnemonic);
