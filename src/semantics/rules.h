// Each family of instructions lists the forms that it supports as rules. The first rule that matches a form gives its
// evaluator, so fast special cases come before general ones. A form that matches no rule is unsupported.
#pragma once

#include "semantics/semantics.h"

// A set of operations, of types or of modifiers.
typedef unsigned __int128 sb_set;
_Static_assert(SB_OP_COUNT <= 128 && SB_TYPE_COUNT <= 128 && SB_MOD_COUNT <= 128, "a set needs a bit for each member");

#define OP(name) ((sb_set)1 << SB_OP_##name)
#define TYPE(name) ((sb_set)1 << SB_TYPE_##name)
#define MOD(name) ((sb_set)1 << SB_MOD_##name)
#define FLAG(name) SB_BIT(SB_FLAG_##name)

#define WORDS (TYPE(B16) | TYPE(B32) | TYPE(B64))
#define UNSIGNED (TYPE(U16) | TYPE(U32) | TYPE(U64))
#define SIGNED (TYPE(S16) | TYPE(S32) | TYPE(S64))
#define INTEGERS (UNSIGNED | SIGNED)
#define INTEGERS_32 (TYPE(U32) | TYPE(S32))
#define INTEGERS_64 (TYPE(U64) | TYPE(S64))
#define HALVES (TYPE(F16) | TYPE(BF16))
#define HALF_PAIRS (TYPE(F16X2) | TYPE(BF16X2))
#define FLOATS (HALVES | TYPE(F32) | TYPE(F64))
#define NEAREST (MOD(NONE) | MOD(RN))
#define ROUNDINGS (MOD(RN) | MOD(RZ) | MOD(RM) | MOD(RP))

// An empty set matches only a form with no type or modifier of that kind.
typedef struct sb_rule {
    sb_set ops;
    sb_evaluator *evaluate; // NULL ends a list
    sb_set types, source_types, roundings, compares, operations, modes;
    uint32_t may, must; // flags
    uint8_t vector;
    uint8_t result;
    uint8_t sources; // their number, where it tells forms apart; else 0
} sb_rule;

extern const sb_rule sb_integer_rules[], sb_carry_rules[], sb_bitwise_rules[], sb_move_rules[], sb_float_rules[],
    sb_double_rules[], sb_compare_rules[], sb_convert_rules[], sb_atomic_rules[], sb_host_math_rules[],
    sb_intrinsic_rules[];
