// Weighs source lines against each other, to find the one that a finding should name.
#pragma once

#include "base/arena.h"
#include "report/finding.h"

typedef struct sb_candidate {
    sb_place place;
    double weight;
} sb_candidate;

typedef SB_LIST(sb_candidate) sb_ballot;

// Adds weight to a line, entering it if it is new, and returns its position. Raises.
uint32_t sb_vote(sb_arena *arena, sb_ballot *ballot, sb_place place, double weight);

// Gives the finding the weightiest line, and after it the others that have any weight. Returns false if none has.
bool sb_elect(const sb_ballot *ballot, sb_finding *finding);
