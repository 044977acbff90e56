// Math functions of arrays.
#include "../arguments.h"
#include "layout.h"

#include <samebits/device.h>
#include <samebits/math.h>
#include <string.h>

static int arity_of(const char *function)
{
#define ARITY(name, arity)                                                                                             \
    if (function && strcmp(function, #name) == 0)                                                                      \
        return arity;
    SB_MATH_FUNCTIONS(ARITY)
    return 0;
}

sb_status sb_device_apply(const char *function, const sb_array *out, const sb_array *x, const sb_array *y, void *stream)
{
    sb_call call = {stream, sb_check_apply(function, arity_of(function), out, x, y)};
    sb_call_admit(&call, "x", x);
    sb_call_admit(&call, "y", y);
    sb_call_admit(&call, "out", out);
    if (sb_call_enter(&call)) {
        sb_apply_plan plan = {x->data, y ? y->data : NULL, out->data, sb_axes_of(x, y, out, 0)};
        sb_axes_sort(&plan.axes);
        sb_axes_join(&plan.axes);
        const char *type = x->type == SB_DOUBLE ? "double" : "float";
        sb_call_launch(&call, sb_launch_of(&call, SB_MODULE_apply, function, type, plan.axes.count), &plan);
    }
    return sb_call_leave(&call);
}
