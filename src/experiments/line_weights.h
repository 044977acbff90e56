// Weighs source lines against each other, to find the one that a finding should name.
#pragma once

#include "base/arena.h"
#include "report/finding.h"

typedef struct sb_weighted_line {
    sb_place place;
    double weight;
} sb_weighted_line;

typedef SB_LIST(sb_weighted_line) sb_line_weights;

// Adds weight to a line, appending it if it is new, and returns its index. Raises.
uint32_t sb_weigh_line(sb_arena *arena, sb_line_weights *lines, sb_place place, double weight);

// Sets the finding's lines to those with any weight, heaviest first. Returns false if there are none.
bool sb_blame_lines(const sb_line_weights *lines, sb_finding *finding);
