// The card's special function unit (MUFU in machine code): f32 bits in, f32 bits out.
// Subnormal operands and results count as zero, except in tanh.
#pragma once

#include <stdint.h>

#define SB_UNIT_NAN UINT32_C(0x7fffffff)

uint32_t sb_unit_rcp(uint32_t bits);
uint32_t sb_unit_rsqrt(uint32_t bits);
uint32_t sb_unit_sqrt(uint32_t bits);
uint32_t sb_unit_ex2(uint32_t bits);
uint32_t sb_unit_lg2(uint32_t bits);
uint32_t sb_unit_tanh(uint32_t bits);

// The angle is in turns, not radians.
uint32_t sb_unit_sin(uint32_t turns);
uint32_t sb_unit_cos(uint32_t turns);

// The high word of an f64 in, and the high word of an f64 out.
uint32_t sb_unit_rcp_high(uint32_t bits);
uint32_t sb_unit_rsqrt_high(uint32_t bits);
