// The four operations and the square root on sb_numbers in double-double, and how any of them passes on its operands'
// bounds and drifts. They are inline so that a loop over lanes can fix the operation.
#pragma once

#include "analysis/values/number.h"
#include "base/inline.h"

// The relative error of one operation, with room to spare.
#define SB_DOUBLE_DOUBLE_ERROR 0x1p-102

typedef struct sb_pair {
    double high, low;
} sb_pair;

SB_ALWAYS_INLINE sb_pair sb_sum_with_error(double a, double b)
{
    double sum = a + b, b_part = sum - a;
    return (sb_pair){sum, (a - (sum - b_part)) + (b - b_part)};
}

// An infinity, and a zero's sign, stay as the high part has them.
SB_ALWAYS_INLINE sb_pair sb_normalized(double high, double low)
{
    sb_pair sum = sb_sum_with_error(high, low);
    return fabs(sum.high) < INFINITY && (sum.high != 0 || low != 0) ? sum : (sb_pair){high, 0};
}

// Each of these adds its rounding error to `error`. That is zero when doubles suffice to hold its operands.
SB_ALWAYS_INLINE sb_pair sb_sum_of(sb_pair a, sb_pair b, double *error)
{
    *error += fabs(a.low) + fabs(b.low) > 0 ? SB_DOUBLE_DOUBLE_ERROR * (fabs(a.high) + fabs(b.high)) : 0;
    sb_pair highs = sb_sum_with_error(a.high, b.high);
    return sb_normalized(highs.high, highs.low + (a.low + b.low));
}

SB_ALWAYS_INLINE sb_pair sb_product_of(sb_pair a, sb_pair b, double *error)
{
    double product = a.high * b.high;
    *error += fabs(a.low) + fabs(b.low) > 0 ? SB_DOUBLE_DOUBLE_ERROR * fabs(product) : 0;
    return sb_normalized(product, fma(a.high, b.high, -product) + (a.high * b.low + a.low * b.high));
}

SB_ALWAYS_INLINE sb_pair sb_quotient_of(sb_pair a, sb_pair b, double *error)
{
    double first = a.high / b.high, rest = fma(-first, b.high, a.high) + (a.low - first * b.low);
    *error += fabs(rest) + fabs(a.low) + fabs(b.low) > 0 ? SB_DOUBLE_DOUBLE_ERROR * fabs(first) : 0;
    return sb_normalized(first, rest / b.high);
}

SB_ALWAYS_INLINE sb_pair sb_root_of(sb_pair a, double *error)
{
    double first = sqrt(a.high), rest = fma(-first, first, a.high) + a.low;
    *error += fabs(rest) + fabs(a.low) > 0 ? SB_DOUBLE_DOUBLE_ERROR * first : 0;
    return sb_normalized(first, rest / (2 * first));
}

// These are true differences, not derivatives, so they hold however large the drift grows.
SB_ALWAYS_INLINE void sb_spread(sb_op op, const sb_number *in, sb_number *out)
{
    const sb_number *a = &in[0], *b = &in[1];
    switch (op) {
    case SB_OP_ADD:
    case SB_OP_SUB:
        out->bound += a->bound + b->bound;
        out->drift = op == SB_OP_ADD ? a->drift + b->drift : a->drift - b->drift;
        break;
    case SB_OP_MUL:
    case SB_OP_FMA:
        out->bound +=
            fabs(a->high) * b->bound + (fabs(b->high) + b->bound) * a->bound + (op == SB_OP_FMA ? in[2].bound : 0);
        out->drift = a->high * b->drift + (b->high + b->drift) * a->drift + (op == SB_OP_FMA ? in[2].drift : 0);
        break;
    case SB_OP_DIV:
        out->bound +=
            b->bound < fabs(b->high) ? (a->bound + fabs(out->high) * b->bound) / (fabs(b->high) - b->bound) : INFINITY;
        out->drift = (a->drift - out->high * b->drift) / (b->high + b->drift);
        break;
    default:
        out->bound += a->bound < a->high ? a->bound / out->high : sqrt(2 * a->bound);
        out->drift = a->drift == 0 ? 0 : a->drift / (sqrt(fabs(a->high + a->drift)) + out->high);
    }
}

// An infinite operand makes the bound meaningless, though the result, such as exp(-inf), may be right.
SB_ALWAYS_INLINE void sb_mend_bound(const sb_number *in, unsigned arity, sb_number *out)
{
    if (__builtin_expect(fabs(out->high) < INFINITY && !isnan(out->bound), 1))
        return;
    bool is_sound = true;
    for (unsigned i = 0; i < arity; i++)
        is_sound &= in[i].bound <= fabs(in[i].high) / 2 || isnan(in[i].high);
    out->bound = is_sound ? 0 : INFINITY;
    out->drift = 0;
}

SB_ALWAYS_INLINE unsigned sb_arity_of(sb_op op)
{
    return op == SB_OP_SQRT ? 1 : op == SB_OP_FMA ? 3 : 2;
}

// `op` is ADD, SUB, MUL, FMA, DIV or SQRT.
SB_ALWAYS_INLINE sb_number sb_double_double(sb_op op, const sb_number *in)
{
    sb_number out = {0};
    sb_pair a = {in[0].high, in[0].low}, b = op == SB_OP_SQRT ? a : (sb_pair){in[1].high, in[1].low}, value;
    switch (op) {
    case SB_OP_ADD: value = sb_sum_of(a, b, &out.bound); break;
    case SB_OP_SUB: value = sb_sum_of(a, (sb_pair){-b.high, -b.low}, &out.bound); break;
    case SB_OP_MUL: value = sb_product_of(a, b, &out.bound); break;
    case SB_OP_FMA:
        value = sb_sum_of(sb_product_of(a, b, &out.bound), (sb_pair){in[2].high, in[2].low}, &out.bound);
        break;
    case SB_OP_DIV: value = sb_quotient_of(a, b, &out.bound); break;
    default: value = sb_root_of(a, &out.bound);
    }
    out.high = value.high;
    out.low = value.low;
    sb_spread(op, in, &out);
    sb_mend_bound(in, sb_arity_of(op), &out);
    return out;
}
