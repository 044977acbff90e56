#include "analysis/faults/races/agents.h"

#include "analysis/faults/races/roles.h"

#include <string.h>

sb_agent *sb_agents_of(sb_causality *graph, sb_agents *agents, uint32_t warp)
{
    if (!agents->lanes[warp])
        agents->lanes[warp] = SB_NEW(graph->arena, sb_agent, SB_LANES);
    else if (!sb_has_agents(agents, warp))
        memset(agents->lanes[warp], 0, SB_LANES * sizeof(sb_agent));
    agents->warps |= 1U << warp;
    return agents->lanes[warp];
}

// Those of `lanes` that are in the same state as the first.
static sb_lanes alike(const sb_agent *threads, sb_lanes lanes)
{
    const sb_agent *first = &threads[sb_first_lane(lanes)];
    sb_lanes found = 0;
    SB_EACH_LANE (lane, lanes)
        found |= (sb_lanes)(memcmp(&threads[lane], first, sizeof *first) == 0) << lane;
    return found;
}

// Pending fences become releases, one for all the lanes that are alike.
void sb_agents_pool(sb_causality *graph, sb_agents *agents, uint32_t warp, sb_lanes lanes, sb_agent *pool)
{
    sb_agent *threads = agents->lanes[warp];
    while (lanes && sb_has_agents(agents, warp)) {
        sb_lanes group = alike(threads, lanes);
        sb_agent first = threads[sb_first_lane(group)];
        for (sb_reach reach = 0; reach < SB_REACHES; reach++) {
            sb_node **released = &first.sets[SB_RELEASED + reach];
            if (first.pending[reach].fence)
                *released =
                    sb_release(graph, first.pending[reach].fence, group, first.pending[reach].acquired, *released);
        }
        memset(first.pending, 0, sizeof first.pending);
        SB_EACH_LANE (lane, group)
            threads[lane] = first;
        for (unsigned set = 0; set < SB_SETS; set++)
            sb_learn(graph, &pool->sets[set], first.sets[set]);
        lanes &= ~group;
    }
}

void sb_agents_share(sb_causality *graph, sb_agents *agents, uint32_t warp, sb_lanes lanes, const sb_agent *pool)
{
    sb_agent *threads = sb_agents_of(graph, agents, warp);
    SB_EACH_LANE (lane, lanes)
        threads[lane] = *pool;
}

static void acquire_what_was_read(sb_causality *graph, sb_agent *thread, const sb_agent *all, sb_reach widest)
{
    for (sb_reach reach = 0; reach <= widest; reach++)
        for (unsigned set = SB_POLLED + reach; set < SB_RELEASED; set += SB_REACHES) {
            sb_learn(graph, &thread->sets[SB_ACQUIRED], all->sets[set]);
            sb_learn(graph, &thread->sets[SB_ACQUIRED], thread->sets[set]);
            thread->sets[set] = NULL;
        }
}

void sb_agents_fence(sb_causality *graph, sb_agents *agents, const sb_warp *warp, const sb_step *step,
                     const sb_fence *fence)
{
    sb_agent *threads = sb_agents_of(graph, agents, warp->index);
    SB_EACH_LANE (lane, warp->active) {
        sb_agent *thread = &threads[lane];
        if (sb_acquires(step))
            acquire_what_was_read(graph, thread, &agents->all, sb_reach_of(step));
        for (sb_reach reach = 0; fence && reach <= sb_reach_of(step); reach++) {
            thread->pending[reach].fence = fence;
            thread->pending[reach].acquired = sb_join(graph, agents->all.sets[SB_ACQUIRED], thread->sets[SB_ACQUIRED]);
        }
    }
}

// A strong access cannot be served a stale value, so it needs no fence after a flag. A store does need one after taking
// a lock.
unsigned sb_agents_known(const sb_agents *agents, uint32_t thread, const sb_step *step, sb_node *known[SB_MOST_KNOWN])
{
    const sb_agent *own = sb_has_agents(agents, thread / SB_LANES) ? agents->lanes[thread / SB_LANES] : NULL;
    unsigned end = !sb_is_strong(step) ? SB_POLLED : step->form.op == SB_OP_ST ? SB_LOCKED : SB_RELEASED, count = 0;
    for (unsigned set = 0; set < end; set++) {
        if (agents->all.sets[set])
            known[count++] = agents->all.sets[set];
        if (own && own[thread % SB_LANES].sets[set])
            known[count++] = own[thread % SB_LANES].sets[set];
    }
    return count;
}
