#include "axes.h"

#include <stdlib.h>

void sb_axes_append(sb_axes *axes, sb_axis axis)
{
    axes->count = (axes->rank ? axes->count : 1) * axis.length;
    axes->axis[axes->rank++] = axis;
}

// An axis along which x repeats says nothing of the memory's order, so y decides.
static sb_int64 spacing_of(const sb_axis *axis)
{
    return llabs(axis->strides[SB_X] ? axis->strides[SB_X] : axis->strides[SB_Y]);
}

void sb_axes_sort(sb_axes *axes)
{
    for (int sorted = 1; sorted < axes->rank; sorted++) {
        sb_axis next = axes->axis[sorted];
        int place = sorted;
        for (; place && spacing_of(&axes->axis[place - 1]) > spacing_of(&next); place--)
            axes->axis[place] = axes->axis[place - 1];
        axes->axis[place] = next;
    }
}

static bool follows(const sb_axis *slow, const sb_axis *fast)
{
    for (int operand = 0; operand < SB_OPERANDS; operand++)
        if (slow->strides[operand] != fast->strides[operand] * fast->length)
            return false;
    return true;
}

void sb_axes_join(sb_axes *axes)
{
    int rank = 0;
    for (int index = 0; index < axes->rank; index++) {
        const sb_axis *axis = &axes->axis[index];
        if (rank && follows(axis, &axes->axis[rank - 1]))
            axes->axis[rank - 1].length *= axis->length;
        else if (axis->length != 1)
            axes->axis[rank++] = *axis;
    }
    axes->rank = rank;
    if (!rank)
        sb_axes_append(axes, (sb_axis){1});
}
