#include "arrays/layout.h"

#include <inttypes.h>

bool sb_add_axis(sb_layout *layout, uint64_t extent)
{
    const uint64_t most = UINT64_C(1) << 56;
    if (layout->axes == SB_MOST_SAVED_AXES || extent > most || (extent && layout->count > most / extent))
        return false;
    layout->shape[layout->axes++] = extent;
    layout->count *= extent;
    return true;
}

const char *sb_shape_words(sb_arena *arena, const sb_layout *layout)
{
    const char *words = "";
    for (int axis = 0; axis < layout->axes; axis++)
        words = sb_arena_format(arena, "%s%s%" PRIu64, words, axis ? ", " : "", layout->shape[axis]);
    return sb_arena_format(arena, "(%s%s)", words, layout->axes == 1 ? "," : "");
}

uint64_t sb_column_major_position(const sb_layout *layout, uint64_t index)
{
    uint64_t position = 0;
    for (int axis = layout->axes; axis-- > 0; index /= layout->shape[axis])
        position = position * layout->shape[axis] + index % layout->shape[axis];
    return position;
}

sb_layout sb_transposed(const sb_layout *layout)
{
    sb_layout reversed = *layout;
    reversed.is_column_major = !layout->is_column_major;
    for (int axis = 0; axis < layout->axes; axis++)
        reversed.shape[axis] = layout->shape[layout->axes - 1 - axis];
    return reversed;
}
