// Integer arithmetic.
#include "semantics/operands.h"
#include "semantics/rules.h"

static sb_wide_integer operand(const sb_form *form, uint64_t bits)
{
    return sb_integer_of(bits, form->type);
}

static uint64_t add(const sb_form *form, const uint64_t *in)
{
    return form->op == SB_OP_SUB ? in[0] - in[1] : in[0] + in[1];
}

static uint64_t add_pair(const sb_form *form, const uint64_t *in)
{
    return sb_both_elements(add, form, in, 2);
}

static uint64_t add_saturating(const sb_form *form, const uint64_t *in)
{
    sb_wide_integer a = operand(form, in[0]), b = operand(form, in[1]);
    return sb_clamp_integer(form->op == SB_OP_SUB ? a - b : a + b, form->type);
}

static uint64_t multiply(const sb_form *form, const uint64_t *in)
{
    unsigned __int128 product = (unsigned __int128)operand(form, in[0]) * (unsigned __int128)operand(form, in[1]);
    return (uint64_t)(form->mode == SB_MOD_HI ? product >> sb_type_bits(form->type) : product);
}

static uint64_t multiply_24(const sb_form *form, const uint64_t *in)
{
    int64_t product = sb_is_signed(form->type) ? sb_sign_extend(in[0], 24) * sb_sign_extend(in[1], 24)
                                               : (int64_t)((in[0] & 0xffffff) * (in[1] & 0xffffff));
    return (uint64_t)(form->mode == SB_MOD_HI ? product >> 16 : product);
}

static uint64_t multiply_add(const sb_form *form, const uint64_t *in)
{
    uint64_t product = form->op == SB_OP_MAD24 ? multiply_24(form, in) : multiply(form, in);
    if (sb_has(form, SB_FLAG_SAT))
        return sb_clamp_integer(operand(form, product) + operand(form, in[2]), form->type);
    return product + in[2];
}

// GCC's way to add three numbers.
static uint64_t add_third(const sb_form *form, const uint64_t *in)
{
    return in[2] + (form->op == SB_OP_VSUB ? in[0] - in[1] : in[0] + in[1]);
}

static uint64_t add_distance(const sb_form *form, const uint64_t *in)
{
    return in[2] + (operand(form, in[0]) < operand(form, in[1]) ? in[1] - in[0] : in[0] - in[1]);
}

// PTX leaves division by zero to the machine, which sets every bit of both quotient and remainder.
static uint64_t divide(const sb_form *form, const uint64_t *in)
{
    bool remainder = form->op == SB_OP_REM;
    if (in[1] == 0)
        return UINT64_MAX;
    if (!sb_is_signed(form->type))
        return remainder ? in[0] % in[1] : in[0] / in[1];
    int64_t a = (int64_t)operand(form, in[0]), b = (int64_t)operand(form, in[1]);
    if (b == -1) // the least number's quotient would trap on the host
        return remainder ? 0 : -in[0];
    return (uint64_t)(remainder ? a % b : a / b);
}

static uint64_t change_sign(const sb_form *form, const uint64_t *in)
{
    return form->op == SB_OP_NEG || operand(form, in[0]) < 0 ? -in[0] : in[0];
}

static uint64_t extreme(const sb_form *form, const uint64_t *in)
{
    sb_wide_integer a = operand(form, in[0]), b = operand(form, in[1]);
    sb_wide_integer chosen = (a < b) == (form->op == SB_OP_MIN) ? a : b;
    return sb_has(form, SB_FLAG_RELU) && chosen < 0 ? 0 : (uint64_t)chosen;
}

static uint64_t extreme_pair(const sb_form *form, const uint64_t *in)
{
    return sb_both_elements(extreme, form, in, 2);
}

static int64_t field(uint64_t word, unsigned index, unsigned width, sb_type type)
{
    uint64_t bits = (word >> (index * width)) & sb_low_bits(width);
    return sb_is_signed(type) ? sb_sign_extend(bits, width) : (int64_t)bits;
}

static uint64_t dot_product(const sb_form *form, const uint64_t *in)
{
    unsigned count = form->op == SB_OP_DP4A ? 4 : 2, first = form->mode == SB_MOD_HI ? 2 : 0;
    uint64_t sum = in[2];
    for (unsigned i = 0; i < count; i++)
        sum += (uint64_t)(field(in[0], i, 32 / count, form->type) * field(in[1], first + i, 8, form->source_type));
    return sum;
}

// The only video instructions that nvcc emits: unsigned distances, kept apart or summed.
static uint64_t element_distances(const sb_form *form, const uint64_t *in)
{
    unsigned width = form->op == SB_OP_VABSDIFF4 ? 8 : 16;
    uint64_t result = form->operation ? in[2] : 0;
    for (unsigned i = 0; i < 32 / width; i++) {
        int64_t difference = field(in[0], i, width, form->type) - field(in[1], i, width, form->type);
        result += (uint64_t)(difference < 0 ? -difference : difference) << (form->operation ? 0 : i * width);
    }
    return result;
}

#define PAIRS (TYPE(U16X2) | TYPE(S16X2))
#define HALF_PRODUCTS (MOD(LO) | MOD(HI))

const sb_rule sb_integer_rules[] = {
    {OP(ADD) | OP(SUB), add, INTEGERS},
    {OP(ADD), add_pair, PAIRS},
    {OP(ADD) | OP(SUB), add_saturating, TYPE(S32), .must = FLAG(SAT)},
    {OP(MUL), multiply, INTEGERS, .modes = HALF_PRODUCTS},
    {OP(MUL), multiply, INTEGERS & ~INTEGERS_64, .modes = MOD(WIDE)},
    {OP(MAD), multiply_add, INTEGERS, .modes = HALF_PRODUCTS},
    {OP(MAD), multiply_add, INTEGERS & ~INTEGERS_64, .modes = MOD(WIDE)},
    {OP(MUL24), multiply_24, INTEGERS_32, .modes = HALF_PRODUCTS},
    {OP(MAD24), multiply_add, INTEGERS_32, .modes = HALF_PRODUCTS},
    {OP(MAD) | OP(MAD24), multiply_add, TYPE(S32), .modes = MOD(HI), .must = FLAG(SAT)},
    {OP(SAD), add_distance, INTEGERS},
    {OP(VADD) | OP(VSUB), add_third, TYPE(U32), .operations = MOD(ADD)},
    {OP(VABSDIFF2) | OP(VABSDIFF4), element_distances, TYPE(U32), .operations = MOD(NONE) | MOD(ADD)},
    {OP(DIV) | OP(REM), divide, INTEGERS},
    {OP(ABS) | OP(NEG), change_sign, SIGNED},
    {OP(MIN) | OP(MAX), extreme, INTEGERS, .may = FLAG(RELU)},
    {OP(MIN) | OP(MAX), extreme_pair, PAIRS, .may = FLAG(RELU)},
    {OP(DP4A), dot_product, INTEGERS_32, INTEGERS_32},
    {OP(DP2A), dot_product, INTEGERS_32, INTEGERS_32, .modes = HALF_PRODUCTS},
    {0},
};
