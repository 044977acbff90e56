// Runs one warp. Lanes that diverge form groups. The group at the lowest basic block runs first, which makes them
// reconverge, and a group that spins yields to the others, as on cards since Volta.
#include "engine/worker.h"

#include "engine/access.h"

enum {
    CHECK_EVERY = 1 << 14, // steps between checks for failure, interruption and the work limit
    TURN = 1 << 20,        // steps after which a warp that may be waiting for another always yields
};

static inline void dispatch(sb_warp *warp, uint8_t *slots, const sb_step *step, void *result)
{
    step->run(result, slots + (size_t)step->sources[0].index * SB_SLOT_BYTES,
              slots + (size_t)step->sources[1].index * SB_SLOT_BYTES,
              slots + (size_t)step->sources[2].index * SB_SLOT_BYTES, step, warp);
}

inline void sb_run_steps(sb_warp *warp, const sb_step *step, const sb_step *end)
{
    for (uint8_t *slots = warp->slots; step < end; step++)
        dispatch(warp, slots, step, slots + (size_t)step->result.index * SB_SLOT_BYTES);
}

static inline void run_diverged(sb_warp *warp, sb_worker *worker, const sb_step *step, const sb_step *end)
{
    for (uint8_t *slots = warp->slots; step < end; step++) {
        void *result = slots + (size_t)step->result.index * SB_SLOT_BYTES;
        dispatch(warp, slots, step, step->merges ? worker->scratch : result);
        if (step->merges)
            worker->code->merge(result, worker->scratch, step->result.width, warp->active);
    }
}

static bool anyone_wants_steps(const sb_launch *launch)
{
    bool wanted = false;
    for (unsigned i = 0; i < launch->observer_count; i++)
        wanted |= launch->observers[i]->wants_steps;
    return wanted;
}

static void run_observed(sb_warp *warp, sb_worker *worker, const sb_basic_block *basic_block)
{
    const sb_launch *launch = worker->launch;
    bool wanted = anyone_wants_steps(launch);
    for (const sb_step *step = basic_block->first; step < basic_block->last; step++) {
        void *result = sb_slot_values(warp, step->result);
        if (step->accesses) {
            worker->unreported = false;
            sb_access_lanes(result, step, warp, warp->active);
            wanted = anyone_wants_steps(launch);
            if (!worker->unreported || !wanted)
                continue;
        } else if (!wanted || !step->result.width) {
            if (warp->active == warp->alive)
                dispatch(warp, warp->slots, step, result);
            else
                run_diverged(warp, worker, step, step + 1);
            continue;
        } else {
            dispatch(warp, warp->slots, step, worker->scratch);
        }
        void *computed = step->accesses ? result : worker->scratch;
        for (unsigned i = 0; i < launch->observer_count; i++)
            if (launch->observers[i]->wants_steps && launch->observers[i]->step)
                launch->observers[i]->step(launch->observers[i]->self, warp, step, computed);
        worker->code->merge(result, computed, step->result.width, warp->active);
    }
    if (basic_block->ending == SB_ENDING_BRANCH || basic_block->ending == SB_ENDING_SWITCH)
        for (unsigned i = 0; i < launch->observer_count; i++)
            if (launch->observers[i]->wants_steps && launch->observers[i]->branch)
                launch->observers[i]->branch(launch->observers[i]->self, warp, basic_block->last);
}

static void add_group(sb_warp_state *warp, uint32_t at, sb_lanes lanes, sb_group_state state)
{
    // Lanes that have only an exit left are retired at once, so that the rest count as converged.
    if (state <= SB_GROUP_YIELDED && warp->worker->code->basic_blocks[at].only_exits) {
        warp->view.alive &= ~lanes;
        return;
    }
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].at == at && warp->groups[i].state == state) {
            warp->groups[i].lanes |= lanes;
            return;
        }
    warp->groups[warp->group_count++] = (sb_group){at, lanes, state};
}

static sb_group take_group(sb_warp_state *warp, uint32_t index, sb_lanes lanes)
{
    sb_group *group = &warp->groups[index], taken = {group->at, group->lanes & lanes, group->state};
    group->lanes &= ~lanes;
    if (!group->lanes)
        *group = warp->groups[--warp->group_count];
    return taken;
}

// Takes the next lanes to run, and sets `limit` to the basic block at which they should stop for other lanes. Returns
// no lanes if none is ready.
static sb_group choose_group(sb_warp_state *warp, uint32_t *limit)
{
    bool by_thread = warp->worker->launch->schedule == SB_SCHEDULE_THREADS;
    uint32_t best = 0, lowest = UINT32_MAX, second = UINT32_MAX;
    for (uint32_t i = 0; i < warp->group_count; i++) {
        const sb_group *group = &warp->groups[i];
        uint32_t rank = by_thread ? sb_first_lane(group->lanes) : group->at;
        if (group->state != SB_GROUP_READY)
            continue;
        if (rank < lowest) {
            second = lowest;
            lowest = rank;
            best = i;
        } else if (rank < second) {
            second = rank;
        }
    }
    if (lowest == UINT32_MAX)
        return (sb_group){0};
    *limit = by_thread ? UINT32_MAX : second;
    return take_group(warp, best, by_thread ? 1U << lowest : UINT32_MAX);
}

// The waiting lanes that are at an operation like `step` and name `mask` too.
static sb_lanes lanes_waiting_like(const sb_warp_state *warp, const sb_step *step, sb_lanes mask)
{
    sb_lanes found = 0;
    for (const sb_group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        const sb_step *other = warp->worker->code->basic_blocks[group->at].last;
        if (group->state == SB_GROUP_AT_COLLECTIVE && other->form.op == step->form.op &&
            other->form.mode == step->form.mode)
            SB_EACH_LANE (lane, group->lanes)
                found |= (sb_lanes)(sb_named_lanes(&warp->view, other, 1U << lane) == mask) << lane;
    }
    return found;
}

static void release_lanes(sb_warp_state *warp, sb_lanes lanes)
{
    sb_group met[SB_LANES] = {0};
    unsigned count = 0;
    for (uint32_t i = warp->group_count; i-- > 0;)
        if (warp->groups[i].lanes & lanes)
            met[count++] = take_group(warp, i, lanes);
    sb_perform_collective(warp, met, count);
    for (unsigned i = 0; i < count; i++)
        add_group(warp, warp->worker->code->basic_blocks[met[i].at].next, met[i].lanes, SB_GROUP_READY);
}

// Releases one set of lanes whose mask is complete. If there is none and `forced` is set, the earliest group continues
// alone.
static bool release_collective(sb_warp_state *warp, bool forced)
{
    const sb_group *earliest = NULL;
    sb_lanes tried = 0;
    for (const sb_group *group = warp->groups; group < warp->groups + warp->group_count; group++) {
        if (group->state != SB_GROUP_AT_COLLECTIVE)
            continue;
        earliest = earliest && earliest->at < group->at ? earliest : group;
        const sb_step *step = warp->worker->code->basic_blocks[group->at].last;
        while (group->lanes & ~tried) {
            sb_lanes mask = sb_named_lanes(&warp->view, step, 1U << sb_first_lane(group->lanes & ~tried));
            sb_lanes waiting = lanes_waiting_like(warp, step, mask);
            if (!(mask & warp->view.alive & ~waiting)) {
                release_lanes(warp, waiting);
                return true;
            }
            tried |= waiting;
        }
    }
    if (forced && earliest)
        release_lanes(warp, earliest->lanes);
    return forced && earliest;
}

// Checks for failure, interruption and the work limit. Returns whether the running lanes should yield.
static bool periodic_check(sb_warp_state *warp, const sb_step *step)
{
    sb_worker *worker = warp->worker;
    sb_grid *grid = worker->grid;
    const sb_launch *launch = worker->launch;
    worker->next_check = worker->work + CHECK_EVERY;
    if (atomic_load_explicit(grid->failed, memory_order_relaxed) ||
        (launch->work_limit && worker->work > launch->work_limit) ||
        (launch->progress && atomic_load_explicit(&launch->progress->interrupt, memory_order_relaxed)))
        sb_stop(&warp->view, step, sb_first_lane(warp->view.active), SB_INTERRUPTED, "the kernel was interrupted");
    if (grid->start_workers && worker->work >= CHECK_EVERY)
        grid->start_workers(grid);
    bool expired = worker->may_be_waiting && worker->work - worker->turn_start > TURN;
    worker->turn_expired |= expired;
    // Lanes yield only at a loop's back edge, so this check is repeated until they reach one.
    if (expired || sb_is_spinning(worker))
        worker->next_check = 0;
    return worker->next_check == 0;
}

static void diverge_on_switch(sb_warp_state *warp, const sb_basic_block *basic_block, sb_lanes lanes)
{
    sb_slot slot = basic_block->last->sources[0];
    while (lanes) {
        uint64_t key = sb_slot_value(&warp->view, slot, sb_first_lane(lanes));
        sb_lanes same = 0;
        SB_EACH_LANE (lane, lanes)
            same |= (sb_lanes)(sb_slot_value(&warp->view, slot, lane) == key) << lane;
        uint32_t target = basic_block->next;
        if (key < basic_block->cases.count && basic_block->cases.items[key].key == key)
            target = basic_block->cases.items[key].target;
        else
            SB_EACH (option, basic_block->cases)
                target = option->key == key ? option->target : target;
        add_group(warp, target, same, SB_GROUP_READY);
        lanes &= ~same;
    }
}

// For any ending but a jump or a branch. Returns whether all the lanes continue to the next basic block.
static bool run_other_ending(sb_warp_state *warp, uint32_t at, sb_lanes lanes)
{
    const sb_basic_block *basic_block = &warp->worker->code->basic_blocks[at];
    switch (basic_block->ending) {
    case SB_ENDING_COLLECTIVE:
        if (!(sb_named_lanes(&warp->view, basic_block->last, lanes) & warp->view.alive & ~lanes)) {
            sb_perform_collective(warp, &(sb_group){at, lanes}, 1);
            return true;
        }
        add_group(warp, at, lanes, SB_GROUP_AT_COLLECTIVE);
        release_collective(warp, false);
        return false;
    case SB_ENDING_BARRIER: add_group(warp, at, lanes, SB_GROUP_AT_BARRIER); return false;
    case SB_ENDING_SWITCH: diverge_on_switch(warp, basic_block, lanes); return false;
    case SB_ENDING_EXIT: warp->view.alive &= ~lanes; return false;
    default:
        sb_stop(&warp->view, basic_block->last, sb_first_lane(lanes), basic_block->status, "%s", basic_block->message);
    }
}

// Counts the accesses that end a warp's turn in the launch's schedule.
static uint64_t turn_endings(const sb_worker *worker)
{
    sb_schedule schedule = worker->launch->schedule;
    return schedule == SB_SCHEDULE_TURNS ? worker->stores : schedule == SB_SCHEDULE_POLLS ? worker->polls_made : 0;
}

// Runs lanes for as long as they stay together and ahead of `limit`.
static void run_group(sb_warp_state *warp, uint32_t at, sb_lanes lanes, uint32_t limit)
{
    sb_worker *worker = warp->worker;
    sb_warp *view = &warp->view;
    const sb_basic_block *basic_blocks = worker->code->basic_blocks;
    bool observed = worker->launch->observer_count && !worker->launch->invalid_accesses_only;
    for (;;) {
        const sb_basic_block *basic_block = &basic_blocks[at];
        view->active = lanes;
        if (observed) {
            uint64_t endings = turn_endings(worker);
            run_observed(view, worker, basic_block);
            limit = turn_endings(worker) != endings ? 0 : limit;
        } else if (lanes == view->alive) {
            sb_run_steps(view, basic_block->first, basic_block->last);
        } else {
            run_diverged(view, worker, basic_block->first, basic_block->last);
        }
        worker->work += basic_block->last->index - basic_block->first->index + 1;
        bool yields = worker->work >= worker->next_check && periodic_check(warp, basic_block->last);

        uint32_t next = basic_block->next;
        if (basic_block->ending == SB_ENDING_BRANCH) {
            sb_lanes taken = *(const sb_lanes *)sb_slot_values(view, basic_block->last->sources[0]) & lanes;
            if (taken == lanes) {
                next = basic_block->taken;
            } else if (taken) {
                bool taken_first = basic_block->taken < next;
                uint32_t later = taken_first ? next : basic_block->taken;
                add_group(warp, later, taken_first ? lanes & ~taken : taken, SB_GROUP_READY);
                limit = later < limit ? later : limit;
                lanes = taken_first ? taken : lanes & ~taken;
                next = taken_first ? basic_block->taken : next;
            }
        } else if (basic_block->ending != SB_ENDING_JUMP && !run_other_ending(warp, at, lanes)) {
            return;
        }

        if (yields && next <= at) {
            sb_begin_turn(worker);
            add_group(warp, next, lanes, SB_GROUP_YIELDED);
            return;
        }
        if (next >= limit) {
            add_group(warp, next, lanes, SB_GROUP_READY);
            return;
        }
        at = next;
    }
}

// Returns whether any group had yielded.
static bool wake_yielded(sb_warp_state *warp)
{
    bool woken = false;
    for (uint32_t i = warp->group_count; i-- > 0;)
        if (warp->groups[i].state == SB_GROUP_YIELDED) {
            sb_group group = take_group(warp, i, UINT32_MAX);
            add_group(warp, group.at, group.lanes, SB_GROUP_READY);
            woken = true;
        }
    return woken;
}

sb_warp_status sb_run_warp(sb_warp_state *warp)
{
    sb_worker *worker = warp->worker;
    sb_begin_turn(worker);
    while (warp->group_count) {
        uint32_t limit;
        sb_group group = choose_group(warp, &limit);
        if (group.lanes) {
            uint64_t endings = turn_endings(worker);
            run_group(warp, group.at, group.lanes, limit);
            if (turn_endings(worker) != endings)
                return SB_WARP_SPINNING;
        } else if (warp->group_count == 1 && warp->groups[0].state == SB_GROUP_AT_BARRIER) {
            return SB_WARP_AT_BARRIER;
        } else if (!release_collective(warp, false)) {
            if (wake_yielded(warp))
                return SB_WARP_SPINNING;
            if (!release_collective(warp, true))
                return SB_WARP_AT_BARRIER;
        }
    }
    return SB_WARP_EXITED;
}
