// An instruction without its operands: the operation, its types and its modifiers, as the .def tables declare them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum sb_op {
#define SB_OP(name, ...) SB_OP_##name,
#include "ptx/ops.def"
#undef SB_OP
    SB_OP_COUNT
} sb_op;

typedef enum sb_type {
    SB_TYPE_NONE,
#define SB_TYPE(name, ...) SB_TYPE_##name,
#include "ptx/types.def"
#undef SB_TYPE
    SB_TYPE_COUNT
} sb_type;

typedef enum sb_type_kind {
    SB_KIND_NONE,
    SB_KIND_PREDICATE,
    SB_KIND_BITS,
    SB_KIND_UNSIGNED,
    SB_KIND_SIGNED,
    SB_KIND_FLOAT,
    SB_KIND_PACKED,
} sb_type_kind;

typedef enum sb_modifier {
    SB_MOD_NONE,
#define SB_MODIFIER(name, ...) SB_MOD_##name,
#include "ptx/modifiers.def"
#undef SB_MODIFIER
    SB_MOD_COUNT
} sb_modifier;

typedef enum sb_flag {
#define SB_FLAG(name, ...) SB_FLAG_##name,
#include "ptx/flags.def"
#undef SB_FLAG
    SB_FLAG_COUNT
} sb_flag;

typedef struct sb_form {
    sb_op op : 8;
    sb_type type : 8;        // the first type written: cvt's and set's result, otherwise the operation's
    sb_type source_type : 8; // the second, if there is one
    sb_modifier rounding : 8, compare : 8, operation : 8, space : 8, order : 8, scope : 8, mode : 8;
    uint8_t vector;   // 2, 4 or 8 for .v2, .v4 and .v8, and the number of pieces that a mov packs or unpacks; else 0
    uint8_t function; // for SB_OP_MATH, an sb_math_function; for another intrinsic, its index in sb_intrinsics
    uint32_t flags;   // a bit for each sb_flag
} sb_form;

#define SB_BIT(flag) (UINT32_C(1) << (flag))

static inline bool sb_has(const sb_form *form, sb_flag flag)
{
    return form->flags & SB_BIT(flag);
}

// A mov's `vector` follows from its operands, and is no part of its name.
static inline bool sb_is_same_form(const sb_form *one, const sb_form *other)
{
    return one->op == other->op && one->type == other->type && one->source_type == other->source_type &&
           one->rounding == other->rounding && one->compare == other->compare && one->operation == other->operation &&
           one->space == other->space && one->order == other->order && one->scope == other->scope &&
           one->mode == other->mode && (one->vector == other->vector || one->op == SB_OP_MOV) &&
           one->function == other->function && one->flags == other->flags;
}

static inline unsigned sb_type_bits(sb_type type)
{
    static const uint8_t bits[] = {
        0,
#define SB_TYPE(name, spelling, bits, kind) bits,
#include "ptx/types.def"
#undef SB_TYPE
    };
    return bits[type];
}

static inline sb_type_kind sb_kind_of(sb_type type)
{
    static const uint8_t kinds[] = {
        SB_KIND_NONE,
#define SB_TYPE(name, spelling, bits, kind) SB_KIND_##kind,
#include "ptx/types.def"
#undef SB_TYPE
    };
    return kinds[type];
}

// Whether it is one of C's own floating-point types.
static inline bool sb_is_real(sb_type type)
{
    return type == SB_TYPE_F32 || type == SB_TYPE_F64;
}

// Whether it is a floating-point type, or a pair of them.
static inline bool sb_holds_floats(sb_type type)
{
    return sb_kind_of(type) >= SB_KIND_FLOAT && type != SB_TYPE_U16X2 && type != SB_TYPE_S16X2;
}

static inline bool sb_is_approximate(const sb_form *form)
{
    return form->rounding == SB_MOD_APPROX || form->rounding == SB_MOD_FULL;
}

// Whether the operation's result comes from memory.
static inline bool sb_loads(sb_op op)
{
    return op == SB_OP_LD || op == SB_OP_LDU || op == SB_OP_ATOM;
}

const char *sb_op_name(sb_op op);
