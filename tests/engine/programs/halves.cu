// The functions of cuda_fp16.h, cuda_bf16.h and cuda_fp8.h, on every 16-bit operand.
#include "show.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

template <class half_type> __device__ half_type from_bits(unsigned short bits)
{
    half_type value;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

template <class any> __device__ unsigned bits_of(any value)
{
    unsigned bits = 0;
    memcpy(&bits, &value, sizeof value);
    return bits;
}

// clang-format off
#define EXPRESSIONS(EACH) \
    EACH(sine, hsin(x)) EACH(cosine, hcos(x)) EACH(exponential, hexp(x)) EACH(two_to_the, hexp2(x)) \
    EACH(ten_to_the, hexp10(x)) EACH(logarithm, hlog(x)) EACH(binary_logarithm, hlog2(x)) \
    EACH(decimal_logarithm, hlog10(x)) EACH(root, hsqrt(x)) EACH(reciprocal_root, hrsqrt(x)) EACH(reciprocal, hrcp(x)) \
    EACH(hyperbolic_tangent, htanh(x)) EACH(rounded_down, hfloor(x)) EACH(quotient, x / y) \
    EACH(multiply_add, x * y + z) EACH(unfused, __hadd_rn(__hmul_rn(x, y), z)) EACH(saturated, __hadd_sat(x, y)) \
    EACH(greater, __hmax(x, y)) EACH(compared, x < y) EACH(as_integer, (int)x) EACH(as_e4m3, __nv_fp8_e4m3(x)) \
    EACH(through_e5m2, (float)__nv_fp8_e5m2(x)) EACH(from_double, half_type((double)(float)x * 1.0001))
// clang-format on

#define DEFINE(name, expression)                                                                                       \
    template <class half_type> __device__ unsigned name(unsigned thread)                                               \
    {                                                                                                                  \
        [[maybe_unused]] half_type x = from_bits<half_type>(thread), y = from_bits<half_type>(scramble(thread)),       \
                                   z = from_bits<half_type>(scramble(thread) >> 16);                                   \
        return bits_of(expression);                                                                                    \
    }
EXPRESSIONS(DEFINE)

int main()
{
#define SHOW_BOTH(name, expression)                                                                                    \
    show<name<__half>>("f16 " #name, 256, 256);                                                                        \
    show<name<__nv_bfloat16>>("bf16 " #name, 256, 256);
    EXPRESSIONS(SHOW_BOTH)
}
