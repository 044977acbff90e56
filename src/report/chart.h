// A finding's "histogram", "heat_map" and "digits", where it has them, as figures of inline SVG.
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <stdio.h>

void sb_draw_charts(FILE *out, sb_arena *arena, const json_t *findings, size_t index);
