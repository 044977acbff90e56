// Extended-precision integer arithmetic: the forms that read or write the carry flag.
#include "semantics/operands.h"
#include "semantics/rules.h"

// The result, with the new carry flag in the bit above it.
static unsigned __int128 full_result(const sb_form *form, const uint64_t *in)
{
    unsigned width = sb_type_bits(form->type);
    unsigned __int128 a = in[0], mask = sb_low_bits(width);
    switch (form->op) {
    case SB_OP_ADD: return a + in[1];
    case SB_OP_ADDC: return a + in[1] + in[2];
    case SB_OP_SUB: return a + (~in[1] & mask) + 1;
    case SB_OP_SUBC: return a + (~in[1] & mask) + in[2];
    default: break;
    }
    unsigned __int128 product =
        (unsigned __int128)sb_integer_of(in[0], form->type) * (unsigned __int128)sb_integer_of(in[1], form->type);
    if (form->mode == SB_MOD_HI)
        product >>= width;
    return (product & mask) + in[2] + (form->op == SB_OP_MADC ? in[3] : 0);
}

static uint64_t sum(const sb_form *form, const uint64_t *in)
{
    return (uint64_t)full_result(form, in);
}

static uint64_t carry(const sb_form *form, const uint64_t *in)
{
    return (uint64_t)(full_result(form, in) >> sb_type_bits(form->type)) & 1;
}

#define LIMBS (INTEGERS_32 | INTEGERS_64)

const sb_rule sb_carry_rules[] = {
    {OP(ADD) | OP(SUB), sum, LIMBS, .must = FLAG(CC)},
    {OP(ADD) | OP(SUB) | OP(ADDC) | OP(SUBC), carry, LIMBS, .must = FLAG(CC), .result = 1},
    {OP(MAD), sum, LIMBS, .modes = MOD(LO) | MOD(HI), .must = FLAG(CC)},
    {OP(MAD) | OP(MADC), carry, LIMBS, .modes = MOD(LO) | MOD(HI), .must = FLAG(CC), .result = 1},
    {OP(ADDC) | OP(SUBC), sum, LIMBS, .may = FLAG(CC)},
    {OP(MADC), sum, LIMBS, .modes = MOD(LO) | MOD(HI), .may = FLAG(CC)},
    {0},
};
