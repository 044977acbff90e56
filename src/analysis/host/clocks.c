#include "analysis/host/clocks.h"

typedef struct sb_chain {
    uint64_t end, awaited; // the times of its latest work, and of the latest that the host has waited for
    bool has_timeline;
} sb_chain;

// All work follows what the host has waited for, so a clock leaves that out.
typedef struct vector_clock {
    SB_LIST(sb_epoch) seen; // ascending by chain
    uint32_t chain;
    bool has_chain;
} vector_clock;

static vector_clock *clock_of(sb_clocks *clocks, sb_timeline timeline)
{
    return sb_side_item(&clocks->arena, &clocks->timelines, timeline, sizeof(vector_clock));
}

// Where the chain is in the clock, or would go.
static uint32_t position_of(const vector_clock *clock, uint32_t chain)
{
    uint32_t low = 0, high = clock->seen.count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (clock->seen.items[middle].chain < chain)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void see(sb_clocks *clocks, vector_clock *clock, sb_epoch epoch)
{
    uint32_t at = position_of(clock, epoch.chain);
    if (at == clock->seen.count || clock->seen.items[at].chain != epoch.chain) {
        SB_PUSH(&clocks->arena, clock->seen, epoch);
        memmove(clock->seen.items + at + 1, clock->seen.items + at, (clock->seen.count - 1 - at) * sizeof epoch);
    } else if (clock->seen.items[at].time >= epoch.time) {
        return;
    }
    clock->seen.items[at] = epoch;
}

static void recycle_if_idle(sb_clocks *clocks, uint32_t index)
{
    const sb_chain *chain = &clocks->chains.items[index];
    if (!chain->has_timeline && chain->awaited == chain->end)
        SB_PUSH(&clocks->arena, clocks->idle, index);
}

static void await(sb_clocks *clocks, sb_epoch epoch)
{
    clocks->chains.items[epoch.chain].awaited = epoch.time;
    recycle_if_idle(clocks, epoch.chain);
}

static bool is_pending(const sb_clocks *clocks, sb_epoch epoch)
{
    return epoch.time > clocks->chains.items[epoch.chain].awaited;
}

void sb_clocks_order(sb_clocks *clocks, sb_timeline earlier, sb_timeline later)
{
    vector_clock *from = clock_of(clocks, earlier), *to = clock_of(clocks, later);
    uint32_t kept = 0;
    SB_EACH (epoch, from->seen) {
        if (!is_pending(clocks, *epoch))
            continue;
        if (later == SB_HOST_TIMELINE)
            await(clocks, *epoch);
        else
            see(clocks, to, from->seen.items[kept++] = *epoch);
    }
    from->seen.count = kept;
}

void sb_clocks_order_all(sb_clocks *clocks, sb_timeline later)
{
    for (uint32_t chain = 0; chain < clocks->chains.count; chain++)
        see(clocks, clock_of(clocks, later), (sb_epoch){clocks->chains.items[chain].end, chain});
}

void sb_clocks_restart(sb_clocks *clocks, sb_timeline timeline)
{
    vector_clock *clock = clock_of(clocks, timeline);
    if (clock->has_chain) {
        clocks->chains.items[clock->chain].has_timeline = false;
        recycle_if_idle(clocks, clock->chain);
    }
    clock->has_chain = false;
    clock->seen.count = 0;
}

static uint32_t chain_to_continue(sb_clocks *clocks, const vector_clock *clock)
{
    SB_EACH (epoch, clock->seen) {
        const sb_chain *chain = &clocks->chains.items[epoch->chain];
        if (!chain->has_timeline && epoch->time == chain->end && is_pending(clocks, *epoch))
            return epoch->chain;
    }
    if (clocks->idle.count)
        return clocks->idle.items[--clocks->idle.count];
    SB_PUSH(&clocks->arena, clocks->chains, (sb_chain){0});
    return clocks->chains.count - 1;
}

sb_epoch sb_clocks_tick(sb_clocks *clocks, sb_timeline timeline)
{
    vector_clock *clock = clock_of(clocks, timeline);
    if (!clock->has_chain)
        clock->chain = chain_to_continue(clocks, clock);
    sb_chain *chain = &clocks->chains.items[clock->chain];
    clock->has_chain = chain->has_timeline = true;
    sb_epoch epoch = {++chain->end, clock->chain};
    if (timeline == SB_HOST_TIMELINE)
        await(clocks, epoch);
    else
        see(clocks, clock, epoch);
    return epoch;
}

uint64_t sb_clocks_seen(sb_clocks *clocks, sb_timeline timeline, uint32_t chain)
{
    const vector_clock *clock = clock_of(clocks, timeline);
    uint32_t at = position_of(clock, chain);
    bool is_listed = at < clock->seen.count && clock->seen.items[at].chain == chain;
    return is_listed && is_pending(clocks, clock->seen.items[at]) ? clock->seen.items[at].time
                                                                  : clocks->chains.items[chain].awaited;
}
