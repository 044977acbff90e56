// Vector clocks for the order among streams. A clock's components are chains: sequences of work in which each piece
// follows the one before. A chain that has lost its timeline is continued by any work that follows its end, so clocks
// stay short however many streams, events and graph branches a program goes through. All of these may raise.
#pragma once

#include "analysis/common/check.h"

// Identifies a piece of work. Times start at 1.
typedef struct sb_epoch {
    uint64_t time;
    uint32_t chain;
} sb_epoch;

// All zeros is a start.
typedef struct sb_clocks {
    sb_arena arena;
    sb_side_table timelines;
    SB_LIST(struct sb_chain) chains;
    SB_LIST(uint32_t) idle; // chains with no timeline, whose end the host has waited for
} sb_clocks;

// From now on `later` follows all that `earlier` follows.
void sb_clocks_order(sb_clocks *clocks, sb_timeline earlier, sb_timeline later);

// From now on `later` follows all the work so far.
void sb_clocks_order_all(sb_clocks *clocks, sb_timeline later);

// From now on the timeline follows only what the host does.
void sb_clocks_restart(sb_clocks *clocks, sb_timeline timeline);

// Puts a piece of work at the end of a timeline.
sb_epoch sb_clocks_tick(sb_clocks *clocks, sb_timeline timeline);

// The time of the chain's latest work that the timeline's next work will follow, or 0.
uint64_t sb_clocks_seen(sb_clocks *clocks, sb_timeline timeline, uint32_t chain);
