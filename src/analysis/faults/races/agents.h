// The releases that each thread of a block has read, acquired or made, and how fences and syncs pass them on.
#pragma once

#include "analysis/faults/races/causality.h"

enum { SB_MOST_WARPS = 32 };

// The sets of releases that a thread holds. All but the first are kept once for each sb_reach.
enum {
    SB_ACQUIRED,
    SB_POLLED,                            // read from a flag, and acquired at the next fence
    SB_LOCKED = SB_POLLED + SB_REACHES,   // likewise, by taking a lock
    SB_RELEASED = SB_LOCKED + SB_REACHES, // what its next strong write publishes
    SB_SETS = SB_RELEASED + SB_REACHES,
};

typedef struct sb_agent {
    sb_node *sets[SB_SETS];
    // Most fences are never published, so they join SB_RELEASED only when it is needed.
    struct {
        const sb_fence *fence;
        sb_node *acquired;
    } pending[SB_REACHES];
} sb_agent;

typedef struct sb_agents {
    sb_agent all;                   // what every thread has from barriers
    uint32_t warps;                 // those whose lanes may have more
    sb_agent *lanes[SB_MOST_WARPS]; // by warp; their memory is reused by the next block
} sb_agents;

static inline bool sb_has_agents(const sb_agents *agents, uint32_t warp)
{
    return agents->warps >> warp & 1;
}

// A warp's lanes, to add to.
sb_agent *sb_agents_of(sb_causality *graph, sb_agents *agents, uint32_t warp);

static inline void sb_learn(sb_causality *graph, sb_node **set, sb_node *more)
{
    *set = sb_join(graph, *set, more);
}

// Adds what lanes hold to a pool. That includes their releases, since threads commonly fence, meet, and leave it to one
// of them to raise the flag.
void sb_agents_pool(sb_causality *graph, sb_agents *agents, uint32_t warp, sb_lanes lanes, sb_agent *pool);

// Gives lanes the pool that they have added to.
void sb_agents_share(sb_causality *graph, sb_agents *agents, uint32_t warp, sb_lanes lanes, const sb_agent *pool);

// The active lanes run a fence instruction. `fence` is NULL if it only acquires.
void sb_agents_fence(sb_causality *graph, sb_agents *agents, const sb_warp *warp, const sb_step *step,
                     const sb_fence *fence);

enum { SB_MOST_KNOWN = 2 * SB_RELEASED };

// Lists the sets that order a thread's access, and returns how many.
unsigned sb_agents_known(const sb_agents *agents, uint32_t thread, const sb_step *step, sb_node *known[SB_MOST_KNOWN]);

static inline sb_reach sb_reach_of(const sb_step *step)
{
    return step->form.scope == SB_MOD_CTA || step->form.scope == SB_MOD_CLUSTER ? SB_NEAR : SB_FAR;
}
