#include "layout.h"

#include <stdio.h>

enum { BLOCKS_PER_PROCESSOR = 32 };

sb_axis sb_axes_remove(sb_axes *axes, int index)
{
    sb_axes all = *axes;
    *axes = (sb_axes){0};
    for (int other = 0; other < all.rank; other++)
        if (other != index)
            sb_axes_append(axes, all.axis[other]);
    sb_axes_join(axes);
    return all.axis[index];
}

sb_axes sb_axes_of(const sb_array *x, const sb_array *y, const sb_array *out, int first)
{
    sb_axes axes = {.count = 1};
    for (int axis = x->rank - 1; axis >= first; axis--) {
        sb_int64 out_stride = out->rank && out->shape[axis] != 1 ? out->strides[axis] : 0;
        sb_axes_append(&axes, (sb_axis){x->shape[axis], {x->strides[axis], y ? y->strides[axis] : 0, out_stride}});
    }
    return axes;
}

sb_integers sb_integers_of(const sb_array *array)
{
    return (sb_integers){array->data, array->shape[0], array->strides[0], array->type == SB_INT64};
}

sb_kernel_launch sb_launch_of(const sb_call *call, sb_embedded_module module, const char *kernel, const char *variant,
                              sb_int64 threads)
{
    sb_int64 blocks = sb_least(sb_parts(threads, SB_BLOCK), call->card.processors * BLOCKS_PER_PROCESSOR);
    sb_kernel_launch launch = {module, .blocks = blocks, .threads = SB_BLOCK};
    snprintf(launch.kernel, sizeof launch.kernel, "%s_%s", kernel, variant);
    return launch;
}

bool sb_fetch_integer(sb_call *call, const sb_integers *integers, sb_int64 position, sb_int64 *value)
{
    const char *address = integers->data + position * integers->stride;
    if (integers->is_wide)
        return sb_call_fetch(call, value, address, sizeof *value);
    int narrow = 0;
    bool is_fetched = sb_call_fetch(call, &narrow, address, sizeof narrow);
    *value = narrow;
    return is_fetched;
}
