// Adding 1.5 * 2^(q + 52) to a term below 2^(q + 51) rounds it to a multiple of 2^q, and leaves that multiple as an
// integer in the sum's low bits. What the rounding left over is exact, and is cut in turn, 52 bits lower. So each slice
// of all the terms is totalled by integer additions, and the slices' totals are the digits of the block's.
#include "block.h"

#include <immintrin.h>

#define VECTOR_CODE __attribute__((target("avx2,fma")))

bool sb_has_vectors(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

// The upper halves of the greatest magnitude, and of the least that is not zero, less one.
typedef struct extent {
    sb_uint32 most, least;
} extent;

VECTOR_CODE static extent extent_of(const double *terms, int count)
{
    const __m256i all = _mm256_set1_epi64x(-1), magnitude = _mm256_srli_epi64(all, 1);
    __m256i most = _mm256_setzero_si256(), least = all;
    for (int i = 0; i < count; i += SB_BLOCK_STEP) {
        __m256i a = _mm256_castpd_si256(_mm256_loadu_pd(terms + i)) & magnitude;
        __m256i b = _mm256_castpd_si256(_mm256_loadu_pd(terms + i + 4)) & magnitude;
        most = _mm256_max_epu32(most, _mm256_max_epu32(a, b));
        least = _mm256_min_epu32(least, _mm256_min_epu32(_mm256_add_epi64(a, all), _mm256_add_epi64(b, all)));
    }
    __m128i high = _mm_max_epu32(_mm256_castsi256_si128(most), _mm256_extracti128_si256(most, 1));
    __m128i low = _mm_min_epu32(_mm256_castsi256_si128(least), _mm256_extracti128_si256(least, 1));
    return (extent){_mm_extract_epi32(_mm_max_epu32(high, _mm_srli_si128(high, 8)), 1),
                    _mm_extract_epi32(_mm_min_epu32(low, _mm_srli_si128(low, 8)), 1)};
}

// Inlined, so that `slices` is a constant and all of them stay in registers.
VECTOR_CODE SB_INLINE void cut(sb_block_total *total, int slices, const double *terms, int count, const char *upcoming)
{
    sb_uint64 anchor_bits[SB_MOST_SLICES];
    __m256d anchors[SB_MOST_SLICES];
    __m256i sums[SB_MOST_SLICES];
#pragma GCC unroll 6
    for (int k = 0; k < slices; k++) {
        anchor_bits[k] = (sb_uint64)(total->lowest + (k + 1) * SB_DIGIT_BITS + 1023) << 52 | 1ULL << 51;
        anchors[k] = _mm256_set1_pd(sb_from_bits(anchor_bits[k]));
        sums[k] = _mm256_setzero_si256();
    }
    for (int i = 0; i < count; i += SB_BLOCK_STEP) {
        _mm_prefetch(upcoming + i * sizeof(double), _MM_HINT_T0);
        __m256d a = _mm256_loadu_pd(terms + i), b = _mm256_loadu_pd(terms + i + 4);
#pragma GCC unroll 6
        for (int k = slices - 1; k >= 0; k--) {
            __m256d a_cut = a + anchors[k], b_cut = b + anchors[k];
            sums[k] = _mm256_add_epi64(sums[k], _mm256_add_epi64((__m256i)a_cut, (__m256i)b_cut));
            a -= a_cut - anchors[k];
            b -= b_cut - anchors[k];
        }
    }
#pragma GCC unroll 6
    for (int k = 0; k < slices; k++) {
        sb_uint64 sum = (sb_uint64)sums[k][0] + sums[k][1] + sums[k][2] + sums[k][3];
        total->words[k] = (sb_int64)(sum - count * anchor_bits[k]);
    }
}

VECTOR_CODE bool sb_total_block(sb_block_total *total, const double *terms, int count, int precision,
                                const void *upcoming)
{
    extent range = extent_of(terms, count);
    total->slices = 0;
    if (range.least == ~0U)
        return true;
    // Every term is a multiple of 2^bottom below 2^top.
    int top = (int)(range.most >> 20) - 1022, bottom = (int)(range.least >> 20) - 1022 - precision;
    total->slices = (top - bottom) / SB_DIGIT_BITS + 1;
    total->lowest = top + 1 - total->slices * SB_DIGIT_BITS;
    if (total->slices > SB_MOST_SLICES || top > 1021 || total->lowest < -1074)
        return false;
    total->words[total->slices] = SB_SAW_OTHER;
    switch (total->slices) {
    case 1: cut(total, 1, terms, count, upcoming); break;
    case 2: cut(total, 2, terms, count, upcoming); break;
    case 3: cut(total, 3, terms, count, upcoming); break;
    case 4: cut(total, 4, terms, count, upcoming); break;
    case 5: cut(total, 5, terms, count, upcoming); break;
    default: cut(total, SB_MOST_SLICES, terms, count, upcoming);
    }
    return true;
}

VECTOR_CODE bool sb_split_products(double *high, double *low, const double *x, const double *y, int count)
{
    const __m256d zero = _mm256_setzero_pd(), sign = -zero;
    const __m256d least = _mm256_set1_pd(0x1p-960), most = _mm256_set1_pd(0x1p1023);
    __m256i unsafe = _mm256_setzero_si256();
    for (int i = 0; i < count; i += 4) {
        __m256d a = _mm256_loadu_pd(x + i), b = _mm256_loadu_pd(y + i);
        __m256d product = a * b, magnitude = _mm256_andnot_pd(sign, product);
        _mm256_storeu_pd(high + i, product);
        _mm256_storeu_pd(low + i, _mm256_fmsub_pd(a, b, product));
        unsafe |= ((magnitude < least) & (a != zero) & (b != zero)) | ~(magnitude < most);
    }
    return _mm256_testz_si256(unsafe, unsafe);
}
