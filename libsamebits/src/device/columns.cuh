// Fixed-point numbers in a block's shared memory, which any of its threads may add to.
//
// Their digits are 32 bits wide, since wider atomic additions there are loops. Digit k of column c lies at
// k * columns + c, so lanes with columns of their own have no bank conflicts, whatever their exponents. Digits are
// signed, so that a total that changes sign sends no carry far, and are stored plus 2^31, so that carries are plain
// ones.
#pragma once

#include "common.cuh"

extern __shared__ unsigned column_words[];
constexpr unsigned COLUMN_ZERO = 1U << 31;

static SB_DEVICE void clear_columns(int words)
{
    for (int index = threadIdx.x; index < words; index += blockDim.x)
        column_words[index] = COLUMN_ZERO;
    __syncthreads();
}

static SB_DEVICE int column_digit(int index)
{
    return (int)(column_words[index] ^ COLUMN_ZERO);
}

static __device__ __noinline__ void carry_along_column(int index, int columns, int carry)
{
    for (; carry; index += columns)
        carry = (int)(((sb_int64)atomicAdd(column_words + index, carry) + carry) >> 32);
}

// Adds 2^position times a two's complement number of COUNT words, the lowest first, to COUNT + 1 digits. The column
// must have those, and three bits more than any total needs.
template <int COUNT>
static SB_DEVICE void add_to_column(int column, int columns, const unsigned (&value)[COUNT], int position)
{
    int index = (position >> 5) * columns + column;
    unsigned carry = 0;
#pragma unroll
    for (int word = 0; word < COUNT; word++, index += columns) {
        sb_uint64 piece = (sb_uint64)__funnelshift_l(word ? value[word - 1] : 0, value[word], position) + carry;
        carry = (unsigned)((piece + atomicAdd(column_words + index, (unsigned)piece)) >> 32);
    }
    int top = (int)(__funnelshift_l(value[COUNT - 1], (int)value[COUNT - 1] >> 31, position) + carry);
    unsigned old = atomicAdd(column_words + index, top);
    if (SB_UNLIKELY((old + top < old) != (top < 0)))
        carry_along_column(index + columns, columns, top < 0 ? -1 : 1);
}

static SB_DEVICE void add_to_column(int column, int columns, sb_int64 value, int position)
{
    add_to_column(column, columns, {(unsigned)value, (unsigned)(value >> 32)}, position);
}

static SB_DEVICE sb_int64 with_sign(sb_uint64 magnitude, sb_uint64 sign_bit)
{
    sb_int64 sign = (sb_int64)sign_bit >> 63;
    return ((sb_int64)magnitude ^ sign) - sign;
}
