// Every form of cvt.
#include "semantics/formats.h"
#include "semantics/operands.h"
#include "semantics/rules.h"

#include <math.h>

static uint64_t integer_to_integer(const sb_form *form, const uint64_t *in)
{
    sb_wide_integer value = sb_integer_of(in[0], form->source_type);
    return sb_has(form, SB_FLAG_SAT) ? sb_clamp_integer(value, form->type) : (uint64_t)value;
}

static uint64_t pack_integers(const sb_form *form, const uint64_t *in)
{
    unsigned width = sb_type_bits(form->type);
    uint64_t packed = width < 16 ? in[2] : 0;
    for (unsigned i = 0; i < 2; i++)
        packed = packed << width | (sb_clamp_integer(sb_sign_extend(in[i], 32), form->type) & sb_low_bits(width));
    return packed;
}

static uint64_t integer_to_float(const sb_form *form, const uint64_t *in)
{
    sb_wide_integer value = sb_integer_of(in[0], form->source_type);
    bool negative = value < 0;
    uint64_t magnitude = (uint64_t)(negative ? -value : value);
    uint64_t unit = magnitude >> 53 ? UINT64_C(1) << (11 - __builtin_clzll(magnitude)) : 1; // a double's last place
    uint64_t lost = magnitude & (unit - 1), bits;
    double result;
    if (form->type != SB_TYPE_F64)
        result = (double)((magnitude - lost) | (lost ? unit : 0)); // what is lost must still break a tie
    else if (form->rounding == SB_MOD_RN)
        result = (double)magnitude;
    else
        result = (double)(magnitude - lost) +
                 (lost && form->rounding == (negative ? SB_MOD_RM : SB_MOD_RP) ? (double)unit : 0);
    result = negative ? -result : result;
    bits =
        form->type == SB_TYPE_F64 ? sb_bits_of_double(result) : sb_narrow_to(result, form->type, form->rounding, false);
    return sb_has(form, SB_FLAG_SAT) ? sb_limit(form, bits, form->type) : bits;
}

// In a conversion .ftz concerns f32 alone, and the card ignores it on the way to f16. Integer rounding is applied here.
static double float_source(const sb_form *form, uint64_t bits)
{
    sb_type type = form->source_type;
    double value =
        type == SB_TYPE_F32 && form->type != SB_TYPE_F16 ? sb_read_float(form, bits, type) : sb_widen_from(bits, type);
    switch (form->rounding) {
    case SB_MOD_RNI: return rint(value);
    case SB_MOD_RZI: return trunc(value);
    case SB_MOD_RMI: return floor(value);
    case SB_MOD_RPI: return ceil(value);
    default: return value;
    }
}

static uint64_t float_to_integer(const sb_form *form, const uint64_t *in)
{
    double value = float_source(form, in[0]);
    unsigned width = sb_type_bits(form->type);
    if (isnan(value))
        return form->source_type == SB_TYPE_F64 || width == 64 ? UINT64_C(1) << (width - 1) : 0;
    if (value >= 0x1p63)
        return sb_clamp_integer(value < 0x1p64 ? (uint64_t)value : UINT64_MAX, form->type);
    return sb_clamp_integer(value > -0x1p63 ? (int64_t)value : INT64_MIN, form->type);
}

// x86's conversion to a signed integer of 32 or 64 bits: a value out of range gives the least integer.
static uint64_t x86_signed(double value, unsigned width)
{
    uint64_t least = UINT64_C(1) << (width - 1);
    return fabs(value) < (double)least ? (uint64_t)(int64_t)value : least;
}

static uint64_t float_to_integer_on_x86(const sb_form *form, const uint64_t *in)
{
    double value = float_source(form, in[0]);
    if (form->type == SB_TYPE_U64 && value >= 0x1p63)
        return x86_signed(value - 0x1p63, 64) ^ UINT64_C(1) << 63;
    return x86_signed(value, sb_type_bits(form->type) == 64 || form->type == SB_TYPE_U32 ? 64 : 32);
}

// A conversion to or from f64 keeps a NaN's sign and the top of its payload.
static uint64_t convert_nan(const sb_form *form, uint64_t bits)
{
    if (form->type != SB_TYPE_F64 && form->source_type != SB_TYPE_F64)
        return sb_canonical_nan(form->type);
    if (form->source_type == SB_TYPE_F32 && sb_has(form, SB_FLAG_FTZ)) // flushed by an f32 multiplication first
        bits = sb_canonical_nan(SB_TYPE_F32);
    sb_format from = sb_format_of(form->source_type), to = sb_format_of(form->type);
    uint64_t payload = (bits << (64 - from.fraction_bits) | UINT64_C(1) << 63) >> (64 - to.fraction_bits);
    return (bits & from.sign ? to.sign : 0) | (to.largest + 1) | payload;
}

static uint64_t float_to_float(const sb_form *form, const uint64_t *in)
{
    sb_type type = form->type;
    double value = float_source(form, in[0]);
    uint64_t bits;
    if (isnan(value))
        bits = convert_nan(form, in[0]);
    else if (type == SB_TYPE_F64)
        bits = sb_bits_of_double(value);
    else
        bits = sb_narrow_to(value, type, form->rounding, type == SB_TYPE_F32 && sb_has(form, SB_FLAG_FTZ));
    return form->flags ? sb_limit(form, bits, type) : bits;
}

// On the main path of expf. Positive floats order as their bits do, and NaNs and negative ones lie above infinity.
static uint64_t saturate_f32(const sb_form *form, const uint64_t *in)
{
    (void)form;
    uint64_t one = sb_bits_of_float(1), kept = -(uint64_t)(in[0] <= sb_bits_of_float(INFINITY));
    return (in[0] < one ? in[0] : one) & kept;
}

// The card only moves the bits, so a NaN stays as it is.
static uint64_t move_bits(const sb_form *form, const uint64_t *in)
{
    return in[0] << (sb_type_bits(form->type) - sb_type_bits(form->source_type));
}

// The card does this one in integer arithmetic, which cuts a NaN's payload short, even to an infinity.
static uint64_t float_to_tf32_away(const sb_form *form, const uint64_t *in)
{
    const uint64_t unit = 1 << 13;
    uint64_t bits = (isfinite(sb_float_of_bits((uint32_t)in[0])) ? in[0] + unit / 2 : in[0]) & -unit;
    return sb_has(form, SB_FLAG_SATFINITE) && !isfinite(sb_float_of_bits((uint32_t)bits)) ? bits - unit : bits;
}

static uint64_t float_to_tf32(const sb_form *form, const uint64_t *in)
{
    return float_to_float(form, in) << 13;
}

static uint64_t floats_to_pair(const sb_form *form, const uint64_t *in)
{
    return float_to_float(form, in) << (sb_type_bits(form->type) / 2) | float_to_float(form, in + 1);
}

static uint64_t pair_to_pair(const sb_form *form, const uint64_t *in)
{
    unsigned width = sb_type_bits(form->source_type) / 2;
    return floats_to_pair(form, (const uint64_t[]){in[0] >> width, in[0] & sb_low_bits(width)});
}

#define BYTES (TYPE(U8) | TYPE(S8))
#define WHOLE (BYTES | INTEGERS)
#define BYTE_PAIRS (TYPE(E4M3X2) | TYPE(E5M2X2))
#define TO_WHOLE (MOD(RNI) | MOD(RZI) | MOD(RMI) | MOD(RPI))
#define FTZ_SAT (FLAG(FTZ) | FLAG(SAT))
#define LIMITS (FLAG(RELU) | FLAG(SATFINITE))

const sb_rule sb_convert_rules[] = {
    {OP(CVT), integer_to_integer, WHOLE, WHOLE, .may = FLAG(SAT)},
    {OP(CVT), pack_integers, BYTES | TYPE(U16) | TYPE(S16), TYPE(S32), .must = FLAG(PACK) | FLAG(SAT)},
    {OP(CVT), integer_to_float, FLOATS, WHOLE, ROUNDINGS, .may = FTZ_SAT},
    {OP(CVT), float_to_integer, WHOLE, FLOATS, TO_WHOLE, .may = FTZ_SAT},
    {OP(CVT), float_to_integer_on_x86, WHOLE, FLOATS, TO_WHOLE, .may = FTZ_SAT, .must = FLAG(X86)},
    {OP(CVT), saturate_f32, TYPE(F32), TYPE(F32), .must = FLAG(SAT)},
    {OP(CVT), move_bits, TYPE(F32), TYPE(BF16), MOD(NONE) | ROUNDINGS},
    {OP(CVT), move_bits, TYPE(F32), TYPE(F32)},
    {OP(CVT), move_bits, TYPE(F64), TYPE(F64)},
    {OP(CVT), float_to_float, FLOATS, FLOATS, MOD(NONE) | ROUNDINGS | TO_WHOLE, .may = FTZ_SAT},
    {OP(CVT), float_to_float, HALVES, TYPE(F32), MOD(RN) | MOD(RZ), .may = LIMITS},
    {OP(CVT), float_to_tf32, TYPE(TF32), TYPE(F32), MOD(RN) | MOD(RZ), .may = LIMITS},
    {OP(CVT), float_to_tf32_away, TYPE(TF32), TYPE(F32), MOD(RNA), .may = FLAG(SATFINITE)},
    {OP(CVT), floats_to_pair, HALF_PAIRS, TYPE(F32), MOD(RN) | MOD(RZ), .may = LIMITS},
    {OP(CVT), floats_to_pair, BYTE_PAIRS, TYPE(F32), MOD(RN), .may = FLAG(RELU), .must = FLAG(SATFINITE)},
    {OP(CVT), pair_to_pair, BYTE_PAIRS, TYPE(F16X2), MOD(RN), .may = FLAG(RELU), .must = FLAG(SATFINITE)},
    {OP(CVT), pair_to_pair, TYPE(F16X2), BYTE_PAIRS, MOD(RN), .may = FLAG(RELU)},
    {0},
};
