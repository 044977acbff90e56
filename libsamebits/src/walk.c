#include "walk.h"

void sb_plan_walk(sb_axes *walk, unsigned chosen, const sb_array *x, const sb_array *y, const sb_array *out)
{
    walk->rank = 0;
    for (int i = x->rank - 1; i >= 0; i--)
        if (chosen >> i & 1)
            sb_axes_append(walk,
                           (sb_axis){x->shape[i], {x->strides[i], y ? y->strides[i] : 0, out ? out->strides[i] : 0}});
    sb_axes_sort(walk);
    sb_axes_join(walk);
}

sb_int64 sb_locate(const sb_axes *walk, sb_int64 position, sb_int64 end, sb_int64 offsets[SB_OPERANDS])
{
    sb_int64 run = end - position;
    for (int array = 0; array < SB_OPERANDS; array++)
        offsets[array] = 0;
    for (int i = 0; i < walk->rank; i++) {
        const sb_axis *axis = &walk->axis[i];
        sb_int64 index = position;
        if (i + 1 < walk->rank) {
            index = position % axis->length;
            position /= axis->length;
        }
        if (i == 0 && axis->length - index < run)
            run = axis->length - index;
        for (int array = 0; array < SB_OPERANDS; array++)
            offsets[array] += index * axis->strides[array];
    }
    return run;
}

void sb_store_rounded(void *element, sb_element type, sb_digits number)
{
    if (type == SB_FLOAT)
        *(float *)element = sb_from_bitsf((sb_uint32)sb_digits_round(number, 24, 127));
    else
        *(double *)element = sb_from_bits(sb_digits_round(number, 53, 1023));
}
