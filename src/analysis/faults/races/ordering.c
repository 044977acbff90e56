// Each block has a clock that ticks whenever some of its threads synchronize, so "all that these threads did before
// time t" describes what a barrier or a warp sync passes on. What fences and flags pass on is in agents.h.
#include "analysis/faults/races/ordering.h"

#include "analysis/faults/races/roles.h"
#include "base/bits.h"
#include "base/hash.h"

enum { LEAST_TIME_BITS = 12, MOST_GRAPH_BYTES = 1 << 30 };

// What the warps that have come to a barrier of part of the block bring to it.
typedef struct gathering {
    uint32_t warps[SB_MOST_WARPS];
    sb_agent pooled;
} gathering;

typedef struct block_order {
    uint64_t number;
    uint32_t time, barrier_time;
    uint32_t with_gatherings; // the barriers that some have come to
    sb_agents agents;
    gathering gatherings[SB_BARRIERS];
} block_order;

typedef struct sb_warp_order {
    block_order *block;
    sb_horizon horizon; // but for its barrier_time, which is the block's
    sb_horizon kept;    // has copies of the tables, once a fence has needed them
    uint32_t sync_time; // of its last sync of any lanes
    // Most warps never need the tables below, which are cleared on first use.
    bool has_meetings;
    uint32_t meetings[SB_LANES]; // each lane's last shuffle or vote
    uint32_t warps[SB_MOST_WARPS];
    uint32_t lanes[SB_LANES][SB_LANES];
} warp_order;

static uint32_t later(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static unsigned bits_for(uint64_t count)
{
    return count < 2 ? 1 : 64 - (unsigned)__builtin_clzll(count - 1);
}

static uint32_t tick(sb_ordering *ordering, block_order *block)
{
    block->time++;
    if (block->time == UINT32_MAX || (uint64_t)block->time >> (ordering->block_shift - ordering->time_shift))
        ordering->exhausted = true;
    return block->time;
}

static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    sb_ordering *ordering = self;
    block_order *order = sb_side_item(&ordering->checker->arena, &ordering->blocks, block_resident, sizeof *order);
    memset(order, 0, offsetof(block_order, agents.lanes));
    order->number = block & sb_low_bits(64 - ordering->block_shift);
    ordering->exhausted |= order->number != block;
    order->time = 1;
    if (block != ordering->next_block && ordering->checker->info->launch->schedule != SB_SCHEDULE_BACKWARDS)
        ordering->after_gap = order->number;
    ordering->next_block = block + 1;
    ordering->leading_blocks += block == ordering->leading_blocks;
    ordering->running_blocks++;
}

static void on_block_end(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block, (void)block_resident;
    sb_ordering *ordering = self;
    ordering->running_blocks--;
    if (ordering->exhausted && ordering->checker->is_fork)
        sb_abandon_fork();
}

static void on_warp(void *self, const sb_warp *warp)
{
    sb_ordering *ordering = self;
    warp_order *order = sb_side_item(&ordering->checker->arena, &ordering->warps, warp->resident, sizeof *order);
    memset(order, 0, offsetof(warp_order, meetings));
    order->block = ordering->blocks.items[warp->block_resident];
    order->horizon.warp = warp->index;
}

static warp_order *order_of(const sb_ordering *ordering, const sb_warp *warp)
{
    return ordering->warps.items[warp->resident];
}

static void on_arrival(void *self, const sb_arrival *arrival)
{
    sb_ordering *ordering = self;
    if (sb_barrier_is_whole(arrival->step))
        return;
    const warp_order *warp = order_of(ordering, arrival->warp);
    block_order *block = warp->block;
    gathering *brought = &block->gatherings[arrival->barrier];
    if (!(block->with_gatherings >> arrival->barrier & 1))
        *brought = (gathering){0};
    block->with_gatherings |= 1U << arrival->barrier;
    for (unsigned other = 0; warp->horizon.warps && other < SB_MOST_WARPS; other++)
        brought->warps[other] = later(brought->warps[other], warp->warps[other]);
    brought->warps[arrival->warp->index] = tick(ordering, block);
    sb_agents_pool(ordering->flags.graph, &block->agents, arrival->warp->index, arrival->lanes, &brought->pooled);
}

static void on_barrier(void *self, const sb_arrival *arrivals, unsigned count, bool stuck)
{
    sb_ordering *ordering = self;
    if (stuck || !count)
        return;
    block_order *block = ordering->blocks.items[arrivals->warp->block_resident];
    block->with_gatherings &= ~(1U << arrivals->barrier);
    bool is_whole = false;
    for (unsigned i = 0; i < count && !is_whole; i++)
        is_whole = sb_barrier_is_whole(arrivals[i].step);
    if (is_whole) {
        block->barrier_time = tick(ordering, block);
        SB_EACH_LANE (warp, block->agents.warps)
            sb_agents_pool(ordering->flags.graph, &block->agents, warp, UINT32_MAX, &block->agents.all);
        block->agents.warps = 0;
        return;
    }
    const gathering *brought = &block->gatherings[arrivals->barrier];
    for (const sb_arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        if (arrival->step->form.mode == SB_MOD_ARRIVE)
            continue;
        warp_order *warp = order_of(ordering, arrival->warp);
        warp->horizon.warps = memcpy(warp->warps, brought->warps, sizeof warp->warps);
        warp->kept.warps = NULL;
        if (ordering->flags.graph)
            sb_agents_share(ordering->flags.graph, &block->agents, arrival->warp->index, arrival->lanes,
                            &brought->pooled);
    }
}

static void sync_some_lanes(warp_order *warp, sb_lanes met, uint32_t now)
{
    if (!warp->horizon.lanes)
        warp->horizon.lanes = memset(warp->lanes, 0, sizeof warp->lanes);
    warp->kept.lanes = NULL;
    uint32_t seen[SB_LANES] = {0};
    SB_EACH_LANE (lane, met)
        SB_ALL_LANES (other)
            seen[other] = later(seen[other], warp->lanes[lane][other]);
    SB_EACH_LANE (lane, met)
        seen[lane] = now;
    SB_EACH_LANE (lane, met)
        memcpy(warp->lanes[lane], seen, sizeof seen);
}

static void meet(sb_ordering *ordering, warp_order *warp, const sb_step *step, sb_lanes lanes, uint32_t now)
{
    if (sb_has_agents(&warp->block->agents, warp->horizon.warp)) {
        sb_agent pooled = {0};
        sb_agents_pool(ordering->flags.graph, &warp->block->agents, warp->horizon.warp, lanes, &pooled);
        sb_agents_share(ordering->flags.graph, &warp->block->agents, warp->horizon.warp, lanes, &pooled);
    }
    if (step->form.op != SB_OP_BAR) {
        if (!warp->has_meetings)
            memset(warp->meetings, 0, sizeof warp->meetings);
        warp->has_meetings = true;
        SB_ALL_LANES (lane)
            warp->meetings[lane] = lanes >> lane & 1 ? now : warp->meetings[lane];
        return;
    }
    warp->sync_time = now;
    if (lanes == UINT32_MAX)
        warp->horizon.whole_time = now;
    else
        sync_some_lanes(warp, lanes, now);
}

static void on_collective(void *self, const sb_warp *warp, const sb_collective *collective)
{
    sb_ordering *ordering = self;
    warp_order *order = order_of(ordering, warp);
    uint32_t now = tick(ordering, order->block);
    // Parts of a warp may run one instruction with masks of their own. Named lanes that have exited count as there.
    for (sb_lanes left = collective->lanes; left;) {
        unsigned first = (unsigned)__builtin_ctz(left);
        sb_lanes group = (collective->masks[first] & (collective->met | ~warp->alive)) | 1U << first;
        meet(ordering, order, collective->step, group, now);
        left &= ~group;
    }
}

static void *keep_table(sb_ordering *ordering, const void *table, size_t size)
{
    return memcpy(sb_causality_alloc(ordering->flags.graph, size), table, size);
}

static const sb_fence *add_fence(sb_ordering *ordering, warp_order *warp)
{
    if (!ordering->flags.graph)
        ordering->flags.graph = sb_causality_new(&ordering->checker->arena);
    ordering->exhausted |= ordering->flags.graph->bytes > MOST_GRAPH_BYTES;
    if (warp->horizon.warps && !warp->kept.warps)
        warp->kept.warps = keep_table(ordering, warp->warps, sizeof warp->warps);
    if (warp->horizon.lanes && !warp->kept.lanes)
        warp->kept.lanes = keep_table(ordering, warp->lanes, sizeof warp->lanes);
    sb_horizon horizon = {warp->horizon.warp, warp->block->barrier_time, warp->horizon.whole_time, warp->kept.warps,
                          warp->kept.lanes};
    return sb_add_fence(ordering->flags.graph, warp->block->number, tick(ordering, warp->block), horizon);
}

static void on_fence(void *self, const sb_warp *warp, const sb_step *step)
{
    sb_ordering *ordering = self;
    if (ordering->exhausted)
        return;
    warp_order *order = order_of(ordering, warp);
    const sb_fence *fence = sb_releases(step) ? add_fence(ordering, order) : NULL;
    if (ordering->flags.graph)
        sb_agents_fence(ordering->flags.graph, &order->block->agents, warp, step, fence);
}

sb_observer sb_ordering_begin(sb_ordering *ordering, sb_checker *checker)
{
    const sb_launch *launch = checker->info->launch;
    unsigned time_shift = SB_MARK_STEP_SHIFT + bits_for(launch->program->step_count);
    unsigned block_shift = later(64 - bits_for(sb_volume(launch->grid)), time_shift + LEAST_TIME_BITS);
    *ordering = (sb_ordering){checker, time_shift, block_shift, .flags.grid_barrier = launch->grid_workspace};
    return (sb_observer){ordering,
                         on_block,
                         on_block_end,
                         on_warp,
                         .fence = on_fence,
                         .collective = on_collective,
                         .arrival = on_arrival,
                         .barrier = on_barrier};
}

void sb_ordering_signal(sb_ordering *ordering, const sb_warp *warp, const sb_access *access)
{
    warp_order *order = order_of(ordering, warp);
    const sb_fence *fence =
        sb_releases(access->step) && sb_writing_lanes(warp, access) ? add_fence(ordering, order) : NULL;
    if (!ordering->flags.graph)
        return;
    sb_flags_access(&ordering->flags, &order->block->agents, warp, access, fence);
    ordering->exhausted |= ordering->flags.graph->bytes > MOST_GRAPH_BYTES;
}

sb_viewpoint sb_viewpoint_of(const sb_ordering *ordering, const sb_warp *warp, const sb_access *access)
{
    const warp_order *order = order_of(ordering, warp);
    const block_order *block = order->block;
    sb_mark base = block->number << ordering->block_shift, span = UINT64_C(1) << ordering->block_shift;
    sb_mark settled = (uint64_t)later(block->barrier_time, 1) << ordering->time_shift;
    return (sb_viewpoint){
        .mark = base | (uint64_t)block->time << ordering->time_shift |
                (uint64_t)access->step->index << SB_MARK_STEP_SHIFT | (uint64_t)warp->index * SB_LANES,
        .block = base,
        .span = span,
        .unsettled = base + settled,
        .unordered = access->space == SB_MOD_SHARED ? span - settled : -settled,
        .identity = -span | SB_MARK_THREAD,
        .is_shared = access->space == SB_MOD_SHARED,
        .is_simple = !order->horizon.warps && order->sync_time <= block->barrier_time,
        .step = access->step,
        .ordering = ordering,
        .warp = order,
    };
}

static uint32_t time_of(const sb_viewpoint *view, sb_mark mark)
{
    return (uint32_t)((mark & (view->span - 1)) >> view->ordering->time_shift);
}

bool sb_ordered_by_syncs(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    return earlier - view->block < view->span &&
           sb_is_behind(&view->warp->horizon, 1U << lane, earlier & SB_MARK_THREAD, time_of(view, earlier));
}

static unsigned list_knowledge(const sb_viewpoint *view, unsigned lane, sb_node *known[SB_MOST_KNOWN])
{
    return sb_agents_known(&view->warp->block->agents, (view->mark + lane) & SB_MARK_THREAD, view->step, known);
}

bool sb_ordered_by_flags(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    const sb_ordering *ordering = view->ordering;
    if (!ordering->flags.graph)
        return false;
    sb_moment access = {sb_mark_block(ordering, earlier), earlier & SB_MARK_THREAD, time_of(view, earlier)};
    // The blocks that nobody watched may have relayed a release.
    if (access.block < ordering->after_gap)
        return true;
    sb_node *known[SB_MOST_KNOWN];
    unsigned count = list_knowledge(view, lane, known);
    return count && sb_is_released(ordering->flags.graph, known, count, access);
}

uint64_t sb_knowledge_hash(const sb_viewpoint *view, unsigned lane)
{
    sb_node *known[SB_MOST_KNOWN];
    unsigned count = list_knowledge(view, lane, known);
    uint64_t hash = sb_hash(SB_EMPTY_HASH, &view->block, sizeof view->block);
    for (unsigned i = 0; i < count; i++)
        hash = sb_hash(hash, &(uintptr_t){(uintptr_t)known[i]}, sizeof(uintptr_t));
    return hash;
}

bool sb_read_is_done(const sb_viewpoint *view, sb_mark earlier, unsigned lane)
{
    const warp_order *warp = view->warp;
    if (!warp->has_meetings || sb_distance_of(view, earlier) != SB_SAME_WARP ||
        sb_marked_step(view->ordering, earlier)->form.op != SB_OP_LD)
        return false;
    uint32_t time = time_of(view, earlier);
    return time < warp->meetings[lane] && time < warp->meetings[earlier % SB_LANES];
}
