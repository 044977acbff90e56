#include "ptx/table.h"

#include <string.h>

typedef unsigned __int128 modifier_set;

#define T(name) (UINT64_C(1) << SB_TYPE_##name)
#define M(name) ((modifier_set)1 << SB_MOD_##name)
#define MODS(first, last) (2 * M(last) - M(first))
#define F(name) (UINT64_C(1) << SB_FLAG_##name)

#define WORDS (T(B32) | T(B64))
#define BITS (T(B16) | WORDS)
#define INTS32 (T(U32) | T(S32))
#define INTS64 (T(U64) | T(S64))
#define INTS (T(U16) | T(S16) | INTS32 | INTS64)
#define INT_PAIRS (T(U16X2) | T(S16X2))
#define ADDRESSES (T(U32) | T(U64))
#define FLOATS (T(F32) | T(F64))
#define HALVES (T(F16) | T(BF16) | T(F16X2) | T(BF16X2))
#define REALS (FLOATS | HALVES | T(F32X2))
#define MIXED (T(NONE) | T(F16) | T(BF16))
#define STORED (T(B8) | T(U8) | T(S8) | BITS | INTS | FLOATS)
#define CONVERTED (T(U8) | T(S8) | INTS | FLOATS | HALVES | T(TF32) | T(E4M3X2) | T(E5M2X2))

#define ROUNDED MODS(RN, RP)
#define COMPARISONS (MODS(EQ, NAN) | MODS(AND, XOR))
#define SPACES MODS(GLOBAL, PARAM)
#define SCOPES MODS(CTA, SYS)
#define ATOMIC (MODS(AND, MAX) | MODS(GLOBAL, SHARED) | MODS(RELAXED, ACQ_REL) | SCOPES)
#define SIGNALS (M(SHARED) | MODS(RELAXED, RELEASE) | M(CTA))

#define FTZ_SAT (F(FTZ) | F(SAT))
#define EXTREMES (F(PROPAGATE_NAN) | F(XORSIGN) | F(ABS))
#define CONVERSIONS (F(SATFINITE) | F(RELU) | F(PACK))
#define ANY_OPERATION (F(X86) | F(TESLA))

// Traits share a word with the flags.
#define NEEDS_MODE (UINT64_C(1) << 32)
#define NEEDS_COMPARE (UINT64_C(1) << 33)
#define NEEDS_OPERATION (UINT64_C(1) << 34)
#define NEEDS_SPACE (UINT64_C(1) << 35)
#define SYNCS (UINT64_C(1) << 36)

#define CACHING "ca cg cs lu cv wb wt mmio"

_Static_assert(SB_MOD_COUNT < 128 && SB_TYPE_COUNT <= 64 && SB_FLAG_COUNT <= 32, "each set must fit its word");

static const struct rule {
    modifier_set modifiers;
    const char *spelling;
    sb_signature results, sources;
    uint64_t types, source_types, flags;
    const char *dropped;
} rules[] = {
#define SB_OP(name, spelling, results, sources, types, source_types, modifiers, flags, dropped)                        \
    {modifiers, spelling, results, sources, types, source_types, (flags) | ANY_OPERATION, dropped},
#include "ptx/ops.def"
#undef SB_OP
};

static const char *const type_names[] = {
    "",
#define SB_TYPE(name, spelling, ...) spelling,
#include "ptx/types.def"
#undef SB_TYPE
};

static const char *const modifier_names[] = {
    "",
#define SB_MODIFIER(name, spelling, field) spelling,
#include "ptx/modifiers.def"
#undef SB_MODIFIER
};

static const char *const flag_names[] = {
#define SB_FLAG(name, spelling) spelling,
#include "ptx/flags.def"
#undef SB_FLAG
};

static const char *const special_names[] = {
#define SB_SPECIAL(name, spelling, bits) spelling,
#include "ptx/specials.def"
#undef SB_SPECIAL
};

const char *sb_op_name(sb_op op)
{
    return rules[op].spelling;
}

const char *sb_type_name(sb_type type)
{
    return type_names[type];
}

const char *sb_modifier_name(sb_modifier modifier)
{
    return modifier_names[modifier];
}

const char *sb_flag_name(sb_flag flag)
{
    return flag_names[flag];
}

const char *sb_special_name(sb_special special)
{
    return special_names[special];
}

bool sb_op_syncs(sb_op op)
{
    return rules[op].flags & SYNCS;
}

static bool spells(const char *spelling, const char *word, size_t length)
{
    return length && *spelling == *word && !strncmp(spelling, word, length) && !spelling[length];
}

static unsigned index_of(const char *const *names, unsigned count, const char *word, size_t length)
{
    unsigned index = 0;
    while (index < count && !spells(names[index], word, length))
        index++;
    return index;
}

sb_op sb_op_named(const char *word, size_t length)
{
    sb_op op = 0;
    while (op < SB_OP_COUNT && !spells(rules[op].spelling, word, length))
        op++;
    return op == SB_OP_LABEL || op == SB_OP_OPAQUE ? SB_OP_COUNT : op;
}

sb_type sb_type_named(const char *word, size_t length)
{
    unsigned type = index_of(type_names, SB_TYPE_COUNT, word, length);
    return type < SB_TYPE_COUNT ? type : SB_TYPE_NONE;
}

sb_special sb_special_named(const char *word, size_t length)
{
    return index_of(special_names, SB_SPECIAL_COUNT, word, length);
}

static bool is_among(const char *words, const char *word, size_t length)
{
    while (*words) {
        size_t each = strcspn(words, " ");
        if (each == length && !memcmp(words, word, length))
            return true;
        words += each + (words[each] == ' ');
    }
    return false;
}

// Returns the modifier that was there before.
static sb_modifier exchange_modifier(sb_form *form, sb_modifier modifier)
{
    sb_modifier before = SB_MOD_NONE;
    switch (modifier) {
#define SB_MODIFIER(name, spelling, field)                                                                             \
    case SB_MOD_##name:                                                                                                \
        before = form->field;                                                                                          \
        form->field = SB_MOD_##name;                                                                                   \
        break;
#include "ptx/modifiers.def"
#undef SB_MODIFIER
    default: break;
    }
    return before;
}

bool sb_form_add(sb_form *form, const char *word, size_t length)
{
    const struct rule *rule = &rules[form->op];
    if (is_among(rule->dropped, word, length))
        return true;
    for (sb_modifier modifier = 1; modifier < SB_MOD_COUNT; modifier++)
        if (rule->modifiers >> modifier & 1 && spells(modifier_names[modifier], word, length))
            return !exchange_modifier(form, modifier);
    unsigned flag = index_of(flag_names, SB_FLAG_COUNT, word, length);
    if (flag < SB_FLAG_COUNT) {
        form->flags |= SB_BIT(flag);
        return rule->flags >> flag & 1;
    }
    if (is_among("v2 v4 v8", word, length)) {
        form->vector = (uint8_t)(word[1] - '0');
        return strchr(rule->results, 'v') || strchr(rule->sources, 'v');
    }
    sb_type type = sb_type_named(word, length);
    if (!type || form->source_type)
        return false;
    if (form->type)
        form->source_type = type;
    else
        form->type = type;
    return true;
}

static bool takes_type(uint64_t types, sb_type type)
{
    return types ? types >> type & 1 : !type;
}

static bool is_integer(sb_type type)
{
    return sb_kind_of(type) == SB_KIND_UNSIGNED || sb_kind_of(type) == SB_KIND_SIGNED;
}

// The rules that tie one modifier to another, or to the type.
static bool is_coherent(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_MUL:
    case SB_OP_MAD:
        return is_integer(form->type) == (form->mode != SB_MOD_NONE) &&
               (form->mode != SB_MOD_WIDE || sb_type_bits(form->type) < 64);
    case SB_OP_SHF: return sb_has(form, SB_FLAG_LEFT) != sb_has(form, SB_FLAG_RIGHT);
    case SB_OP_VOTE: return (form->mode == SB_MOD_BALLOT) == (form->type == SB_TYPE_B32);
    case SB_OP_MEMBAR: return form->order && form->scope;
    case SB_OP_ATOM: return form->operation != SB_MOD_CAS || !form->vector;
    case SB_OP_MOV:
        return !form->vector || (form->type != SB_TYPE_PRED && sb_type_bits(form->type) >= 8U * form->vector);
    case SB_OP_BAR:
        if (form->mode != SB_MOD_RED)
            return !form->type && !form->operation;
        return form->operation && form->type == (form->operation == SB_MOD_POPC ? SB_TYPE_U32 : SB_TYPE_PRED);
    default: return true;
    }
}

const char *sb_form_fault(const sb_form *form)
{
    const struct rule *rule = &rules[form->op];
    if (!takes_type(rule->types, form->type) || !takes_type(rule->source_types, form->source_type))
        return "its types are not ones that it takes";
    const sb_modifier present[] = {form->rounding, form->compare, form->operation, form->space,
                                   form->order,    form->scope,   form->mode};
    for (size_t i = 0; i < SB_COUNT(present); i++)
        if (present[i] && !(rule->modifiers >> present[i] & 1))
            return "it has a modifier that it does not take";
    if (form->flags & ~rule->flags)
        return "it has a modifier that it does not take";
    if ((rule->flags & NEEDS_MODE && !form->mode) || (rule->flags & NEEDS_COMPARE && !form->compare) ||
        (rule->flags & NEEDS_OPERATION && !form->operation) || (rule->flags & NEEDS_SPACE && !form->space))
        return "it lacks a modifier that it needs";
    if (form->vector == 1 || form->vector > 8 || form->vector & (form->vector - 1) || !is_coherent(form))
        return "its modifiers do not go together";
    return NULL;
}

static sb_signature sources_of_barrier(const sb_instruction *instruction)
{
    switch (instruction->form.mode) {
    case SB_MOD_WARP: return "u";
    case SB_MOD_ARRIVE: return "uu";
    case SB_MOD_RED: return instruction->source_count == 2 ? "up" : "uup";
    default: return rules[SB_OP_BAR].sources;
    }
}

static sb_signature sources_of_conversion(const sb_form *form)
{
    if (sb_has(form, SB_FLAG_PACK))
        return sb_type_bits(form->type) < 16 ? "ssu" : "ss";
    return sb_kind_of(form->type) == SB_KIND_PACKED && form->source_type == SB_TYPE_F32 ? "ss" : "s";
}

// The table gives each operation's usual operands; the forms that depart from them are here.
sb_signature sb_signature_of(const sb_instruction *instruction, bool results)
{
    const sb_form *form = &instruction->form;
    if (form->op == SB_OP_MOV && form->vector)
        return results == (instruction->result_count > 1) ? "h" : "t";
    if (results && form->op == SB_OP_BAR && form->mode == SB_MOD_RED)
        return "t";
    if (results)
        return sb_has(form, SB_FLAG_PACK) ? "u" : rules[form->op].results;
    switch (form->op) {
    case SB_OP_BAR: return sources_of_barrier(instruction);
    case SB_OP_CVT: return sources_of_conversion(form);
    case SB_OP_ATOM: return form->operation == SB_MOD_CAS ? "att" : "av";
    case SB_OP_SET: return form->operation ? "ssp" : "ss";
    case SB_OP_SETP: return form->operation ? "ttp" : "tt";
    case SB_OP_LOP3: return form->operation ? "tttup" : "tttu";
    case SB_OP_CP:
        if (form->mode)
            return form->mode == SB_MOD_WAIT_GROUP ? "u" : "";
        break;
    default: break;
    }
    return rules[form->op].sources;
}

char sb_role_at(sb_signature signature, const sb_form *form, uint32_t index)
{
    for (const char *letter = signature; *letter; letter++) {
        if (*letter == '?')
            continue;
        uint32_t count = (*letter == 'v' || *letter == 'h') && form->vector ? form->vector : 1;
        if (index < count || letter[1] == '*')
            return *letter;
        index -= count;
    }
    return 0;
}

static sb_type widened(sb_type type)
{
    switch (type) {
    case SB_TYPE_U16: return SB_TYPE_U32;
    case SB_TYPE_S16: return SB_TYPE_S32;
    case SB_TYPE_U32: return SB_TYPE_U64;
    default: return SB_TYPE_S64;
    }
}

static sb_type piece_of(const sb_form *form)
{
    switch (sb_type_bits(form->type) / form->vector) {
    case 8: return SB_TYPE_B8;
    case 16: return SB_TYPE_B16;
    default: return SB_TYPE_B32;
    }
}

sb_type sb_role_type(char role, const sb_form *form, const sb_operand *operand, const sb_function *function)
{
    sb_type declared = operand->kind == SB_OPERAND_REGISTER ? function->registers.items[operand->index].type : 0;
    switch (role) {
    case 't':
    case 'v': return form->type;
    case 's': return form->source_type ? form->source_type : form->type;
    case 'w': return form->mode == SB_MOD_WIDE ? widened(form->type) : form->type;
    case 'h': return piece_of(form);
    case 'u': return SB_TYPE_U32;
    case 'p': return SB_TYPE_PRED;
    case 'x': return declared == SB_TYPE_PRED ? SB_TYPE_PRED : SB_TYPE_U32;
    case 'a':
    case 'g': return sb_type_bits(declared) == 32 ? SB_TYPE_U32 : SB_TYPE_U64;
    case 'f': return SB_TYPE_U64;
    case 'c':
        if (operand->kind == SB_OPERAND_VARIABLE)
            return operand->variable->type;
        return declared ? declared : operand->type;
    default: return SB_TYPE_NONE;
    }
}
