#include "arrays/distribution.h"

#include <sys/param.h>

uint64_t sb_bin_count(const sb_histogram *histogram, int bin)
{
    uint64_t count = 0;
    for (int lane = 0; lane < SB_HISTOGRAM_LANES; lane++)
        count += histogram->lanes[lane][bin + 1];
    return count;
}

void sb_plan_heat_map(sb_heat_map *map, const sb_layout *layout)
{
    enum { STRIP_LENGTH = 512 };
    map->is_column_major = layout->is_column_major;
    map->down = layout->axes < 2          ? 1
                : layout->is_column_major ? layout->shape[0]
                                          : layout->count / layout->shape[layout->axes - 1];
    map->across = layout->count / map->down;
    map->rows = MIN(map->down, SB_MAP_SIDE);
    map->columns = MIN(map->across, map->down > 1 ? SB_MAP_SIDE : STRIP_LENGTH);
}

void sb_add_to_heat_map(sb_heat_map *map, uint64_t position, double ulps)
{
    if (position >= map->down * map->across)
        return;
    uint64_t row = map->is_column_major ? position % map->down : position / map->across;
    uint64_t column = map->is_column_major ? position / map->down : position % map->across;
    double *cell = &map->cells[row * map->rows / map->down * map->columns + column * map->columns / map->across];
    *cell = MAX(*cell, ulps);
}
