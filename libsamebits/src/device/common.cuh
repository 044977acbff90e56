// What all kernels need: finding elements, and handing results over.
#pragma once

#include "plans.h"

#include <samebits/window.h>

// The host finds a kernel by its name.
#define SB_KERNEL(name, type, ...)                                                                                     \
    extern "C" __global__ void __launch_bounds__(__VA_ARGS__) name(const __grid_constant__ type plan)

constexpr unsigned ALL_LANES = ~0U;

static SB_DEVICE sb_int64 thread_in_grid()
{
    return (sb_int64)blockIdx.x * blockDim.x + threadIdx.x;
}

static SB_DEVICE sb_int64 threads_in_grid()
{
    return (sb_int64)gridDim.x * blockDim.x;
}

struct offsets {
    sb_int64 x, y, out;

    SB_DEVICE void step(const sb_axis &axis, sb_int64 count)
    {
        x += count * axis.strides[SB_X];
        y += count * axis.strides[SB_Y];
        out += count * axis.strides[SB_OUT];
    }
};

// There is always at least one axis.
static SB_DEVICE offsets locate(const sb_axes &axes, sb_uint64 position)
{
    offsets found = {};
    int last = axes.rank - 1;
#pragma unroll 1
    for (int index = 0; index < last; index++) {
        sb_uint64 length = axes.axis[index].length, rest = position / length;
        found.step(axes.axis[index], position - rest * length);
        position = rest;
    }
    found.step(axes.axis[last], position);
    return found;
}

static SB_DEVICE sb_int64 integer_at(const sb_integers &integers, sb_int64 position)
{
    const char *address = integers.data + position * integers.stride;
    return integers.is_wide ? __ldg((const sb_int64 *)address) : __ldg((const int *)address);
}

static SB_DEVICE void report(sb_fault *fault, sb_int64 position)
{
    atomicMax(fault, ~(sb_uint64)position);
}

static SB_DEVICE double widen(double x)
{
    return x;
}

static SB_DEVICE double widen(float x)
{
    return sb_widen(x);
}

// A number that only this thread uses.
static SB_DEVICE sb_digits own_digits(sb_int64 *words, int count, int lowest)
{
    sb_digits number = {words, count, lowest, SB_ACCUMULATOR_LIMIT, false};
    return number;
}

// Rounds a total into the float or double at `offset`, or adds it to the accumulator there. Its digits outside `first`
// up to `end` are 0.
static SB_DEVICE void deliver(const sb_output &out, sb_int64 offset, sb_digits total, int first, int end)
{
    char *place = out.data + offset;
    if (out.type == SB_ACCUMULATOR) {
        sb_digits into = sb_accumulator_digits((sb_accumulator *)place, true);
#pragma unroll 1
        for (int index = first; index < end; index++) {
            // In two parts, since the most negative digit has no magnitude.
            sb_int64 digit = total.words[index], low = digit & 1;
#pragma unroll 1
            for (int part = 0; part < 2; part++)
                sb_digits_add_digit(into, part ? digit >> 1 : low, total.lowest + index * SB_DIGIT_BITS + part);
        }
        sb_digits_flag(into, total.words[total.count]);
        return;
    }
    bool is_double = out.type == SB_DOUBLE;
    sb_uint64 bits = sb_digits_round_part(total, first, end, is_double ? 53 : 24, is_double ? 1023 : 127);
    // These stores keep their type in the PTX, which tells `samebits why` what the results are.
    if (is_double)
        __stwb((double *)place, sb_from_bits(bits));
    else
        __stwb((float *)place, sb_from_bitsf((sb_uint32)bits));
}
