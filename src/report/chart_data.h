// The "histogram" and the "heat_map" of a JSON report, which chart.h draws. Each gives a new reference.
#pragma once

#include "arrays/distribution.h"

#include <jansson.h>

// The bins up to that of the largest difference.
json_t *sb_histogram_json(const sb_histogram *histogram, double most_ulps);
json_t *sb_heat_map_json(const sb_heat_map *map, const char *array);
