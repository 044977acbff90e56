// Logic, shifts, bit fields and byte permutation.
#include "semantics/operands.h"
#include "semantics/rules.h"

static uint64_t logic(const sb_form *form, const uint64_t *in)
{
    switch (form->op) {
    case SB_OP_AND: return in[0] & in[1];
    case SB_OP_OR: return in[0] | in[1];
    case SB_OP_XOR: return in[0] ^ in[1];
    case SB_OP_NOT: return in[0] ^ sb_low_bits(sb_type_bits(form->type));
    default: return in[0] == 0;
    }
}

static uint64_t truth_table(const sb_form *form, const uint64_t *in)
{
    (void)form;
    uint64_t result = 0;
    for (unsigned row = 0; row < 8; row++)
        if ((in[3] >> row) & 1)
            result |= (row & 4 ? in[0] : ~in[0]) & (row & 2 ? in[1] : ~in[1]) & (row & 1 ? in[2] : ~in[2]);
    return (uint32_t)result;
}

static uint64_t truth_table_predicate(const sb_form *form, const uint64_t *in)
{
    bool any = truth_table(form, in) != 0;
    return form->operation == SB_MOD_AND ? any && in[4] : any || in[4];
}

// The card clamps the count. x86 wraps it, after C has promoted a short to an int.
static uint64_t shift(const sb_form *form, const uint64_t *in)
{
    uint64_t count = in[1] < 64 ? in[1] : 64;
    if (sb_has(form, SB_FLAG_X86))
        count = in[1] & (sb_type_bits(form->type) == 64 ? 63 : 31);
    if (form->op == SB_OP_SHL)
        return count < 64 ? in[0] << count : 0;
    return (uint64_t)(sb_integer_of(in[0], form->type) >> count);
}

// A position or width in a 32-bit word, under .clamp or .wrap.
static unsigned limited(const sb_form *form, uint64_t count)
{
    return form->mode == SB_MOD_WRAP ? count & 31 : count < 32 ? count : 32;
}

static uint64_t funnel_shift(const sb_form *form, const uint64_t *in)
{
    uint64_t both = in[1] << 32 | in[0];
    unsigned count = limited(form, in[2]);
    return sb_has(form, SB_FLAG_LEFT) ? (both << count) >> 32 : both >> count;
}

static uint64_t population(const sb_form *form, const uint64_t *in)
{
    (void)form;
    return (uint64_t)__builtin_popcountll(in[0]);
}

static unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static uint64_t leading_zeros(const sb_form *form, const uint64_t *in)
{
    return sb_type_bits(form->type) - bit_length(in[0]);
}

static uint64_t find_highest(const sb_form *form, const uint64_t *in)
{
    sb_wide_integer value = sb_integer_of(in[0], form->type);
    unsigned length = bit_length((uint64_t)(value < 0 ? ~value : value));
    if (length == 0)
        return UINT32_MAX;
    return sb_has(form, SB_FLAG_SHIFTAMT) ? sb_type_bits(form->type) - length : length - 1;
}

static uint64_t find_nth(const sb_form *form, const uint64_t *in)
{
    (void)form;
    int64_t offset = sb_sign_extend(in[2], 32), step = offset < 0 ? -1 : 1, left = offset * step;
    if (offset == INT32_MIN) // as the card's routine has it
        return 0;
    if (offset == 0)
        return in[1] < 32 && (in[0] >> in[1]) & 1 ? in[1] : UINT32_MAX;
    for (int64_t position = (int64_t)in[1]; position >= 0 && position < 32; position += step)
        if ((in[0] >> position) & 1 && --left == 0)
            return (uint64_t)position;
    return UINT32_MAX;
}

static uint64_t reverse(const sb_form *form, const uint64_t *in)
{
    uint64_t bits = __builtin_bswap64(in[0]);
    bits = (bits & 0x0f0f0f0f0f0f0f0f) << 4 | ((bits >> 4) & 0x0f0f0f0f0f0f0f0f);
    bits = (bits & 0x3333333333333333) << 2 | ((bits >> 2) & 0x3333333333333333);
    bits = (bits & 0x5555555555555555) << 1 | ((bits >> 1) & 0x5555555555555555);
    return bits >> (64 - sb_type_bits(form->type));
}

// The low `width` bits of a value, extended as the form's type asks.
static uint64_t extend(const sb_form *form, uint64_t value, unsigned width)
{
    if (width == 0 || width >= 64 || !sb_is_signed(form->type))
        return value & sb_low_bits(width);
    return (uint64_t)sb_sign_extend(value, width);
}

// The manual takes the low byte of a field's position or width, but the card does so only in 32-bit forms.
static unsigned field_number(const sb_form *form, uint64_t operand)
{
    return (unsigned)(sb_type_bits(form->type) == 32 ? operand & 0xff : operand);
}

static uint64_t extract_field(const sb_form *form, const uint64_t *in)
{
    unsigned position = field_number(form, in[1]), width = field_number(form, in[2]);
    return extend(form, (uint64_t)(sb_integer_of(in[0], form->type) >> (position < 64 ? position : 64)), width);
}

static uint64_t insert_field(const sb_form *form, const uint64_t *in)
{
    unsigned position = field_number(form, in[2]), width = field_number(form, in[3]);
    if (position >= 64)
        return in[1];
    uint64_t mask = sb_low_bits(width) << position;
    return (in[1] & ~mask) | ((in[0] << position) & mask);
}

static uint64_t extend_field(const sb_form *form, const uint64_t *in)
{
    return extend(form, in[0], limited(form, in[1]));
}

static uint64_t field_mask(const sb_form *form, const uint64_t *in)
{
    return sb_low_bits(limited(form, in[1])) << limited(form, in[0]);
}

// Each named mode is four fixed selectors of the plain form.
static unsigned permute_selector(sb_modifier mode, uint64_t control)
{
    switch (mode) {
    case SB_MOD_F4E: return (const uint16_t[]){0x3210, 0x4321, 0x5432, 0x6543}[control & 3];
    case SB_MOD_B4E: return (const uint16_t[]){0x5670, 0x6701, 0x7012, 0x0123}[control & 3];
    case SB_MOD_RC8: return (const uint16_t[]){0x0000, 0x1111, 0x2222, 0x3333}[control & 3];
    case SB_MOD_ECL: return (const uint16_t[]){0x3210, 0x3211, 0x3222, 0x3333}[control & 3];
    case SB_MOD_ECR: return (const uint16_t[]){0x0000, 0x1110, 0x2210, 0x3210}[control & 3];
    case SB_MOD_RC16: return control & 1 ? 0x3232 : 0x1010;
    default: return (uint16_t)control;
    }
}

static uint64_t permute(const sb_form *form, const uint64_t *in)
{
    uint64_t bytes = in[1] << 32 | in[0], result = 0;
    unsigned selector = permute_selector(form->mode, in[2]);
    for (unsigned i = 0; i < 4; i++, selector >>= 4) {
        uint64_t byte = (bytes >> (8 * (selector & 7))) & 0xff;
        if (selector & 8)
            byte = byte & 0x80 ? 0xff : 0;
        result |= byte << (8 * i);
    }
    return result;
}

#define LONG_WORDS (TYPE(B32) | TYPE(B64))
#define LIMITS (MOD(CLAMP) | MOD(WRAP))

const sb_rule sb_bitwise_rules[] = {
    {OP(AND) | OP(OR) | OP(XOR) | OP(NOT), logic, WORDS | TYPE(PRED)},
    {OP(CNOT), logic, WORDS},
    {OP(LOP3), truth_table, TYPE(B32), .operations = MOD(NONE) | MOD(AND) | MOD(OR)},
    {OP(LOP3), truth_table_predicate, TYPE(B32), .operations = MOD(AND) | MOD(OR), .result = 1},
    {OP(SHL), shift, WORDS, .may = FLAG(X86)},
    {OP(SHR), shift, WORDS | INTEGERS, .may = FLAG(X86)},
    {OP(SHF), funnel_shift, TYPE(B32), .modes = LIMITS, .must = FLAG(LEFT)},
    {OP(SHF), funnel_shift, TYPE(B32), .modes = LIMITS, .must = FLAG(RIGHT)},
    {OP(POPC), population, LONG_WORDS},
    {OP(CLZ), leading_zeros, LONG_WORDS},
    {OP(BFIND), find_highest, INTEGERS_32 | INTEGERS_64, .may = FLAG(SHIFTAMT)},
    {OP(FNS), find_nth, TYPE(B32)},
    {OP(BREV), reverse, LONG_WORDS},
    {OP(BFE), extract_field, INTEGERS_32 | INTEGERS_64},
    {OP(BFI), insert_field, LONG_WORDS},
    {OP(SZEXT), extend_field, INTEGERS_32, .modes = LIMITS},
    {OP(BMSK), field_mask, TYPE(B32), .modes = LIMITS},
    {OP(PRMT), permute, TYPE(B32),
     .modes = MOD(NONE) | MOD(F4E) | MOD(B4E) | MOD(RC8) | MOD(ECL) | MOD(ECR) | MOD(RC16)},
    {0},
};
