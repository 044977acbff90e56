// Floating-point values as observers meet them: bits and a type.
#pragma once

#include "engine/observer.h"
#include "semantics/formats.h"

// Of all the observers, only the exact shadow follows these.
static inline bool sb_is_half(sb_type type)
{
    return type == SB_TYPE_F16 || type == SB_TYPE_BF16;
}

static inline double sb_real_of_bits(uint64_t bits, sb_type type)
{
    if (sb_is_half(type))
        return sb_widen_from((uint16_t)bits, type);
    return type == SB_TYPE_F64 ? sb_double_of_bits(bits) : sb_float_of_bits((uint32_t)bits);
}

static inline uint64_t sb_bits_of_real(double value, sb_type type)
{
    if (sb_is_half(type))
        return sb_narrow_to(value, type, SB_MOD_RN, false);
    return type == SB_TYPE_F64 ? sb_bits_of_double(value) : sb_bits_of_float((float)value);
}

static inline double sb_real_in(const sb_warp *warp, sb_slot slot, unsigned lane)
{
    return sb_real_of_bits(sb_slot_value(warp, slot, lane), slot.type);
}

// Whether a step computes a new value of its type, as opposed to moving, choosing or testing one.
static inline bool sb_computes(const sb_step *step)
{
    sb_op op = step->form.op;
    return op != SB_OP_MOV && op != SB_OP_SELP && op != SB_OP_SLCT && op != SB_OP_SETP && op != SB_OP_SET &&
           op != SB_OP_TESTP && op != SB_OP_LD && op != SB_OP_ST;
}

static inline bool sb_computes_real(const sb_step *step)
{
    return sb_is_real(step->form.type) && sb_computes(step);
}

// Whether a step compares f32 or f64 values, or rounds one to a whole number.
static inline bool sb_decides(const sb_step *step)
{
    sb_op op = step->form.op;
    bool rounds = op == SB_OP_CVT && step->form.rounding >= SB_MOD_RNI && step->form.rounding <= SB_MOD_RPI;
    return (op == SB_OP_SETP || op == SB_OP_SET || rounds) && sb_is_real(step->sources[0].type);
}

// A thread's number in the whole grid.
static inline uint64_t sb_thread_number(const sb_warp *warp, unsigned lane, uint64_t block_threads)
{
    return warp->block * block_threads + (uint64_t)warp->index * SB_LANES + lane;
}
