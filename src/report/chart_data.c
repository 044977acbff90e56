#include "report/chart_data.h"

#include "report/json.h"

#include <math.h>

json_t *sb_histogram_json(const sb_histogram *histogram, double most_ulps)
{
    json_t *counts = json_array();
    for (int bin = 0; bin < SB_BINS && ldexp(1, bin) <= most_ulps; bin++)
        json_array_append_new(counts, json_integer((json_int_t)sb_bin_count(histogram, bin)));
    return counts;
}

json_t *sb_heat_map_json(const sb_heat_map *map, const char *array)
{
    json_t *cells = json_array();
    for (const double *cell = map->cells; cell < map->cells + map->rows * map->columns; cell++)
        json_array_append_new(cells, *cell < 0x1p53 ? json_integer((json_int_t)*cell) : sb_json_real(*cell));
    json_t *shape = map->down > 1 ? json_pack("[II]", (json_int_t)map->down, (json_int_t)map->across)
                                  : json_pack("[I]", (json_int_t)map->across);
    return json_pack("{so* sI sI so so}", "array", sb_json_text(array), "rows", (json_int_t)map->rows, "columns",
                     (json_int_t)map->columns, "shape", shape, "cells", cells);
}
