// Vector forms of floating-point instructions that round to nearest, and of conversions.
#include "engine/vector_lanes.h"

#include <float.h>

typedef __m256 f32;
typedef __m256d f64;
typedef int32_t s32 __attribute__((vector_size(32)));
typedef int64_t s64 __attribute__((vector_size(32)));
typedef uint64_t u64 __attribute__((vector_size(32)));

#define f32_CALL(name, ...) _mm256_##name##_ps(__VA_ARGS__)
#define f64_CALL(name, ...) _mm256_##name##_pd(__VA_ARGS__)
#define COMPARE(type, x, y, how) ((vec)type##_CALL(cmp, (type)(x), (type)(y), how))
#define IS_NAN(type, x) COMPARE(type, x, x, _CMP_UNORD_Q)
#define SIGN(type) ((vec)type##_CALL(set1, -0.0F))
#define MAGNITUDE(type, x) (~SIGN(type) & (vec)(x))
#define OUTSIDE(type, x, bound) COMPARE(type, MAGNITUDE(type, x), type##_CALL(set1, bound), _CMP_NLT_UQ)

// Not zero, and no greater than the least normal number, which may have been rounded up to.
SB_ALWAYS_INLINE vec is_tiny(vec x)
{
    s32 magnitude = (s32)MAGNITUDE(f32, x);
    return (vec)((magnitude > 0) & (magnitude <= 0x00800000));
}

#define ARITHMETIC(name, value, tiny_sources)                                                                          \
    SB_GUARDED_FORM(name##_f32, 32, 32, value(f32), IS_NAN(f32, r))                                                    \
    SB_GUARDED_FORM(name##_flushing, 32, 32, value(f32), IS_NAN(f32, r) | is_tiny(r) | (tiny_sources))                 \
    SB_GUARDED_FORM(name##_f64, 64, 64, value(f64), IS_NAN(f64, r))

#define SUM(type) ((type)a + (type)b)
#define DIFFERENCE(type) ((type)a - (type)b)
#define PRODUCT(type) ((type)a * (type)b)
#define QUOTIENT(type) ((type)a / (type)b)
#define FUSED(type) type##_CALL(fmadd, (type)a, (type)b, (type)c)
#define RECIPROCAL(type) (type##_CALL(set1, 1) / (type)a)
#define ROOT(type) type##_CALL(sqrt, (type)a)
#define NEGATION(type) (a ^ SIGN(type))
#define ABSOLUTE(type) MAGNITUDE(type, a)
// x86 returns its second operand for two zeros or a NaN. Computing both operand orders ranks the zeros and keeps the
// NaN.
#define LEAST(type) ((vec)type##_CALL(min, (type)a, (type)b) | (vec)type##_CALL(min, (type)b, (type)a))
#define GREATEST(type)                                                                                                 \
    (((vec)type##_CALL(max, (type)a, (type)b) & (vec)type##_CALL(max, (type)b, (type)a)) |                             \
     COMPARE(type, a, b, _CMP_UNORD_Q))
#define ROUNDED(type, way) type##_CALL(round, (type)a, _MM_FROUND_TO_##way | _MM_FROUND_NO_EXC)
#define NEAREST(type) ROUNDED(type, NEAREST_INT)
#define TRUNCATED(type) ROUNDED(type, ZERO)
#define FLOOR(type) ROUNDED(type, NEG_INF)
#define CEILING(type) ROUNDED(type, POS_INF)

#define OPERATIONS(X)                                                                                                  \
    X(ADD, SUM, is_tiny(a) | is_tiny(b))                                                                               \
    X(SUB, DIFFERENCE, is_tiny(a) | is_tiny(b))                                                                        \
    X(MUL, PRODUCT, is_tiny(a) | is_tiny(b))                                                                           \
    X(DIV, QUOTIENT, is_tiny(a) | is_tiny(b))                                                                          \
    X(FMA, FUSED, is_tiny(a) | is_tiny(b) | is_tiny(c))                                                                \
    X(MIN, LEAST, is_tiny(a) | is_tiny(b))                                                                             \
    X(MAX, GREATEST, is_tiny(a) | is_tiny(b))                                                                          \
    X(RCP, RECIPROCAL, is_tiny(a))                                                                                     \
    X(SQRT, ROOT, is_tiny(a))                                                                                          \
    X(NEG, NEGATION, is_tiny(a))                                                                                       \
    X(ABS, ABSOLUTE, is_tiny(a))
OPERATIONS(ARITHMETIC)

// Adding this to an integer of magnitude below 2^51 leaves it in the low bits, and the reverse.
#define SHIFTER _mm256_set1_pd(0x1.8p52)
#define AS_INTEGER(x) ((u64)((x) + SHIFTER) - (u64)SHIFTER)

#define ROUNDINGS(name, value)                                                                                         \
    ARITHMETIC(name, value, is_tiny(a))                                                                                \
    SB_GUARDED_FORM(name##_s32_f32, 32, 32, _mm256_cvttps_epi32(value(f32)), OUTSIDE(f32, a, 0x1p31F))                 \
    SB_GUARDED_FORM(name##_s32_flushing, 32, 32, _mm256_cvttps_epi32(value(f32)),                                      \
                    OUTSIDE(f32, a, 0x1p31F) | is_tiny(a))                                                             \
    SB_GUARDED_FORM(name##_s32_f64, 64, 32, AS_INTEGER(value(f64)), OUTSIDE(f64, a, 0x1p31 - 1))                       \
    SB_GUARDED_FORM(name##_s64_f64, 64, 64, AS_INTEGER(value(f64)), OUTSIDE(f64, a, 0x1p50))

ROUNDINGS(nearest, NEAREST)
ROUNDINGS(truncate, TRUNCATED)
ROUNDINGS(floor, FLOOR)
ROUNDINGS(ceiling, CEILING)

SB_PLAIN_FORM(f32_of_s32, 32, _mm256_cvtepi32_ps(a))
SB_GUARDED_FORM(f32_of_u32, 32, 32, _mm256_cvtepi32_ps(a), a)
SB_PLAIN_FORM(f64_of_s32, 64, _mm256_cvtepi32_pd(SB_HALF_AT(in_a, i)))
SB_PLAIN_FORM(f64_of_u32, 64, (f64)((u64)_mm256_cvtepu32_epi64(SB_HALF_AT(in_a, i)) + (u64)SHIFTER) - SHIFTER)
SB_GUARDED_FORM(f64_of_s64, 64, 64, (f64)((u64)a + (u64)SHIFTER) - SHIFTER, ((u64)a + (UINT64_C(1) << 50)) >> 51 != 0)
SB_GUARDED_FORM(f64_of_f32, 64, 64, _mm256_cvtps_pd((__m128)SB_HALF_AT(in_a, i)), IS_NAN(f64, r))
SB_GUARDED_FORM(f32_of_f64, 64, 32, _mm256_cvtepu32_epi64((__m128i)_mm256_cvtpd_ps((f64)a)), IS_NAN(f64, a))

#define FLUSHED(x) _mm256_andnot_si256(COMPARE(f32, MAGNITUDE(f32, x), _mm256_set1_ps(FLT_MIN), _CMP_LT_OQ), x)
#define COMPARISON(name, how)                                                                                          \
    SB_TEST_FORM(name##_f32, 32, COMPARE(f32, a, b, how), 0)                                                           \
    SB_TEST_FORM(name##_flushing, 32, COMPARE(f32, FLUSHED(a), FLUSHED(b), how), 0)                                    \
    SB_TEST_FORM(name##_f64, 64, COMPARE(f64, a, b, how), 0)

#define COMPARISONS(X)                                                                                                 \
    X(EQ, _CMP_EQ_OQ)                                                                                                  \
    X(NE, _CMP_NEQ_OQ)                                                                                                 \
    X(LT, _CMP_LT_OQ)                                                                                                  \
    X(LE, _CMP_LE_OQ)                                                                                                  \
    X(GT, _CMP_GT_OQ)                                                                                                  \
    X(GE, _CMP_GE_OQ)                                                                                                  \
    X(EQU, _CMP_EQ_UQ)                                                                                                 \
    X(NEU, _CMP_NEQ_UQ)                                                                                                \
    X(LTU, _CMP_NGE_UQ)                                                                                                \
    X(LEU, _CMP_NGT_UQ)                                                                                                \
    X(GTU, _CMP_NLE_UQ)                                                                                                \
    X(GEU, _CMP_NLT_UQ)                                                                                                \
    X(NUM, _CMP_ORD_Q)                                                                                                 \
    X(NAN, _CMP_UNORD_Q)
COMPARISONS(COMPARISON)

// clang-format off
#define ROWS(op, variant, single, flushing, double_) \
    {op, SB_TYPE_F32, SB_TYPE_NONE, variant, single, flushing}, {op, SB_TYPE_F64, SB_TYPE_NONE, variant, double_},
#define OPERATION_ROWS(op, ...) ROWS(SB_OP_##op, SB_MOD_NONE, op##_f32, op##_flushing, op##_f64)
#define COMPARISON_ROWS(name, how) ROWS(SB_OP_SETP, SB_MOD_##name, name##_f32, name##_flushing, name##_f64)
#define CONVERT(to, from, variant, ...) {SB_OP_CVT, SB_TYPE_##to, SB_TYPE_##from, SB_MOD_##variant, __VA_ARGS__}
#define ROUNDING_ROWS(variant, name)                                                                                   \
    CONVERT(F32, F32, variant, name##_f32, name##_flushing), CONVERT(F64, F64, variant, name##_f64),                   \
        CONVERT(S32, F32, variant, name##_s32_f32, name##_s32_flushing), CONVERT(S32, F64, variant, name##_s32_f64),   \
        CONVERT(S64, F64, variant, name##_s64_f64)

// Rounding to nearest is looked up as no rounding.
const sb_vector_row sb_vector_float_rows[] = {
    OPERATIONS(OPERATION_ROWS)
    COMPARISONS(COMPARISON_ROWS)
    ROUNDING_ROWS(RNI, nearest),
    ROUNDING_ROWS(RZI, truncate),
    ROUNDING_ROWS(RMI, floor),
    ROUNDING_ROWS(RPI, ceiling),
    CONVERT(F32, S32, NONE, f32_of_s32),
    CONVERT(F32, U32, NONE, f32_of_u32),
    CONVERT(F64, S32, NONE, f64_of_s32),
    CONVERT(F64, U32, NONE, f64_of_u32),
    CONVERT(F64, S64, NONE, f64_of_s64),
    CONVERT(F64, F32, NONE, f64_of_f32),
    CONVERT(F32, F64, NONE, f32_of_f64),
    {0},
};
// clang-format on
