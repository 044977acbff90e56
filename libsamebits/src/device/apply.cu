// Applies each math function to arrays.
#include "common.cuh"

#include <samebits/math.h>

template <typename Real, int ARITY, typename Function>
static SB_DEVICE void apply(const sb_apply_plan &plan, Function function)
{
#pragma unroll 1
    for (sb_int64 position = thread_in_grid(); position < plan.axes.count; position += threads_in_grid()) {
        offsets place = locate(plan.axes, position);
        Real second = ARITY == 2 ? *(const Real *)(plan.y + place.y) : 0;
        *(Real *)(plan.out + place.out) = function(*(const Real *)(plan.x + place.x), second);
    }
}

#define APPLY_KERNEL(kernel, function, Real, arity)                                                                    \
    SB_KERNEL(kernel, sb_apply_plan, SB_BLOCK)                                                                         \
    {                                                                                                                  \
        apply<Real, arity>(plan, [](Real first, Real second) { return function SB_MATH_ARGUMENTS_##arity; });          \
    }
#define APPLY_KERNELS(name, arity)                                                                                     \
    APPLY_KERNEL(name##_float, sb_##name##f, float, arity) APPLY_KERNEL(name##_double, sb_##name, double, arity)
SB_MATH_FUNCTIONS(APPLY_KERNELS)
