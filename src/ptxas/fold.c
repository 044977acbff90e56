#include "ptxas/fold.h"

#include "base/bits.h"
#include "semantics/semantics.h"

#include <math.h>

bool sb_fold_divisor(uint64_t divisor, uint64_t *reciprocal)
{
    float value = sb_float_of_bits((uint32_t)divisor);
    *reciprocal = sb_bits_of_float(1 / value);
    return isnormal(value) && fabsf(value) <= 0x1p126F;
}

static bool fold_approximation(const sb_form *form, const uint64_t *sources, uint64_t *result)
{
    double x = sb_float_of_bits((uint32_t)sources[0]);
    uint64_t reciprocal;
    float value = NAN;
    switch (form->op) {
    case SB_OP_RCP: value = (float)(1 / x); break;
    case SB_OP_SQRT: value = (float)sqrt(x); break;
    case SB_OP_RSQRT: value = (float)(1 / sqrt(x)); break;
    case SB_OP_SIN: value = (float)sin(x); break;
    case SB_OP_COS: value = (float)cos(x); break;
    case SB_OP_LG2: value = (float)log2(x); break;
    case SB_OP_EX2: value = (float)exp2(x); break;
    case SB_OP_DIV:
        if (sb_fold_divisor(sources[1], &reciprocal))
            value = (float)x * sb_float_of_bits((uint32_t)reciprocal);
        break;
    default: break;
    }
    *result = sb_bits_of_float(value);
    return (isnormal((float)x) || x == 0) && (isnormal(value) || value == 0);
}

// Where one constant decides the result, whatever the other sources are.
static bool is_decided(const sb_form *form, const uint64_t *sources, unsigned known)
{
    if (form->op == SB_OP_SELP)
        return known & 4 && known & (sources[2] ? 1 : 2);
    if (form->op != SB_OP_AND && form->op != SB_OP_OR)
        return false;
    return sources[known >> 1] == (form->op == SB_OP_AND ? 0 : sb_low_bits(sb_type_bits(form->type)));
}

static bool is_left_to_card(const sb_form *form)
{
    switch (form->op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
    case SB_OP_MUL: return form->type == SB_TYPE_F64 && form->rounding;
    case SB_OP_FMA:
    case SB_OP_MAD:
    case SB_OP_DIV:
    case SB_OP_RCP:
    case SB_OP_SQRT: return sb_kind_of(form->type) >= SB_KIND_FLOAT;
    case SB_OP_ADDC:
    case SB_OP_SUBC:
    case SB_OP_MADC: return true;
    default: return form->op > SB_OP_MOV;
    }
}

bool sb_fold(const sb_instruction *instruction, const uint64_t *sources, unsigned known, uint64_t *results)
{
    const sb_form *form = &instruction->form;
    if (known != sb_low_bits(instruction->source_count) && !is_decided(form, sources, known))
        return false;
    if (sb_is_approximate(form))
        return form->type == SB_TYPE_F32 && fold_approximation(form, sources, results);
    if (is_left_to_card(form))
        return false;
    for (uint32_t i = 0; i < instruction->result_count; i++) {
        sb_meaning *meaning = sb_meaning_of(form, i, instruction->source_count);
        if (!meaning)
            return false;
        unsigned bits = sb_type_bits(instruction->results[i].type);
        uint64_t value = meaning(form, sources) & sb_low_bits(bits);
        // cvt may fill a wider register.
        results[i] = sb_kind_of(form->type) == SB_KIND_SIGNED ? (uint64_t)sb_sign_extend(value, bits) : value;
    }
    return true;
}
