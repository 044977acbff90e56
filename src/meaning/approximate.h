// The card's special function unit, bit for bit: bits in, bits out. Each takes subnormal inputs and results as zero,
// as the .approx.ftz instructions do.
#pragma once

#include <stdint.h>

uint32_t sb_approximate_rcp(uint32_t x);
uint32_t sb_approximate_rsqrt(uint32_t x);
uint32_t sb_approximate_sqrt(uint32_t x);
uint32_t sb_approximate_ex2(uint32_t x);
uint32_t sb_approximate_lg2(uint32_t x);
uint32_t sb_approximate_sin(uint32_t x);
uint32_t sb_approximate_cos(uint32_t x);
