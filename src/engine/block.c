// Runs one block: its warps in index order, each up to its next barrier.
#include "engine/worker.h"

#include "base/bits.h"

sb_block *sb_new_block(sb_worker *worker, uint32_t resident)
{
    sb_block *block = SB_NEW(&worker->arena, sb_block, 1);
    block->resident = resident;
    block->shared = sb_worker_bytes(worker, worker->grid->shared_size);
    block->warps = SB_NEW(&worker->arena, sb_warp_state, worker->grid->block_warps);
    for (uint32_t i = 0; i < worker->grid->block_warps; i++) {
        block->warps[i].view = (sb_warp){.index = i, .block_resident = resident};
        block->warps[i].worker = worker;
        block->warps[i].block = block;
    }
    return block;
}

static void reset_barrier(sb_block *block, unsigned number)
{
    sb_barrier *barrier = &block->barriers[number];
    barrier->waiting = barrier->arrived = barrier->arrivals.count = 0;
    block->barriers_in_use &= ~(1U << number);
}

void sb_begin_block(sb_worker *worker, sb_block *block, uint64_t number)
{
    if (worker->launch->schedule == SB_SCHEDULE_BACKWARDS && number < worker->grid->end_block)
        number = worker->grid->end_block - 1 - (number - worker->launch->first_block);
    block->number = number;
    block->coordinates = sb_coordinates(number, worker->launch->grid);
    block->live = block->ready = (uint32_t)sb_low_bits(worker->grid->block_warps);
    memset(block->shared, 0, worker->grid->shared_size);
    SB_EACH_LANE (left, block->barriers_in_use)
        reset_barrier(block, left);
    SB_NOTIFY(worker->launch, block_begin, number, block->resident);
}

static void resume_warp(sb_warp_state *warp)
{
    for (sb_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        *group = (sb_group){warp->worker->code->basic_blocks[group->at].next, group->lanes};
    warp->block->ready |= 1U << warp->view.index;
}

static void reduce_predicates(const sb_barrier *barrier)
{
    uint32_t true_count = 0, threads = 0;
    SB_EACH (arrival, barrier->arrivals)
        if (arrival->step->form.mode == SB_MOD_RED) {
            true_count += (uint32_t)__builtin_popcount(
                *(const sb_lanes *)sb_slot_values(arrival->warp, arrival->step->sources[2]) & arrival->lanes);
            threads += (uint32_t)__builtin_popcount(arrival->lanes);
        }
    SB_EACH (arrival, barrier->arrivals) {
        const sb_step *step = arrival->step;
        uint32_t value = step->form.operation == SB_MOD_POPC  ? true_count
                         : step->form.operation == SB_MOD_AND ? true_count == threads
                                                              : true_count > 0;
        if (step->form.mode == SB_MOD_RED)
            SB_EACH_LANE (lane, arrival->lanes)
                sb_set_lane_value(sb_slot_values(arrival->warp, step->result), step->result.width, lane, value);
    }
}

static void release_if_full(sb_worker *worker, sb_block *block, unsigned number)
{
    sb_barrier *barrier = &block->barriers[number];
    // A barrier never waits for more warps than are left.
    if (barrier->waiting != block->live &&
        barrier->arrived < (barrier->expected ? barrier->expected : (uint32_t)__builtin_popcount(block->live)))
        return;
    SB_NOTIFY(worker->launch, barrier, barrier->arrivals.items, barrier->arrivals.count, false);
    if (barrier->arrivals.items[barrier->arrivals.count - 1].step->form.mode == SB_MOD_RED)
        reduce_predicates(barrier);
    SB_EACH_LANE (index, barrier->waiting)
        resume_warp(&block->warps[index]);
    reset_barrier(block, number);
}

static uint32_t barrier_operand(const sb_warp_state *warp, const sb_group *group, unsigned index)
{
    return (uint32_t)sb_slot_value(&warp->view, warp->worker->code->basic_blocks[group->at].last->sources[index],
                                   sb_first_lane(group->lanes));
}

static void list_arrivals(sb_worker *worker, sb_barrier *barrier, const sb_warp_state *warp)
{
    for (const sb_group *group = warp->groups; group < warp->groups + warp->group_count; group++)
        SB_PUSH(&worker->arena, barrier->arrivals,
                (sb_arrival){&warp->view, worker->code->basic_blocks[group->at].last, group->lanes,
                             barrier_operand(warp, group, 0) % SB_BARRIERS});
}

// A warp arrives once all its lanes wait at the same barrier. If they wait at different ones, it never does.
static void arrive(sb_worker *worker, sb_block *block, sb_warp_state *warp)
{
    unsigned number = barrier_operand(warp, warp->groups, 0) % SB_BARRIERS;
    for (uint32_t i = 1; i < warp->group_count; i++)
        if (barrier_operand(warp, &warp->groups[i], 0) % SB_BARRIERS != number)
            return;
    sb_barrier *barrier = &block->barriers[number];
    block->barriers_in_use |= 1U << number;
    barrier->expected = (barrier_operand(warp, warp->groups, 1) + SB_LANES - 1) / SB_LANES;
    barrier->arrived++;
    uint32_t first = barrier->arrivals.count;
    list_arrivals(worker, barrier, warp);
    for (uint32_t i = first; i < barrier->arrivals.count; i++)
        SB_NOTIFY(worker->launch, arrival, &barrier->arrivals.items[i]);
    if (worker->code->basic_blocks[warp->groups[0].at].last->form.mode == SB_MOD_ARRIVE)
        resume_warp(warp);
    else
        barrier->waiting |= 1U << warp->view.index;
    release_if_full(worker, block, number);
}

static _Noreturn void report_deadlock(sb_worker *worker, sb_block *block)
{
    sb_barrier stuck = {0};
    SB_EACH_LANE (index, block->live)
        list_arrivals(worker, &stuck, &block->warps[index]);
    SB_NOTIFY(worker->launch, barrier, stuck.arrivals.items, stuck.arrivals.count, true);
    sb_warp_state *first = &block->warps[sb_first_lane(block->live)];
    sb_stop(&first->view, worker->code->basic_blocks[first->groups[0].at].last, sb_first_lane(first->groups[0].lanes),
            SB_DEADLOCK, "threads wait at a barrier that the rest of their block can never reach");
}

// Gives every ready warp a turn. Returns whether any made progress. Those that spin stay ready.
static bool run_round(sb_worker *worker, sb_block *block)
{
    uint32_t spinning = 0;
    uint64_t stores = worker->stores;
    bool advanced = false, backwards = worker->launch->schedule == SB_SCHEDULE_BACKWARDS;
    worker->turn_expired = false;
    while (block->ready) {
        sb_warp_state *warp = &block->warps[backwards ? sb_last_lane(block->ready) : sb_first_lane(block->ready)];
        uint32_t bit = 1U << warp->view.index;
        block->ready &= ~bit;
        if (!warp->storage)
            sb_begin_warp(warp);
        sb_warp_status status = sb_run_warp(warp);
        advanced |= status != SB_WARP_SPINNING;
        if (status == SB_WARP_SPINNING) {
            spinning |= bit;
        } else if (status == SB_WARP_AT_BARRIER) {
            arrive(worker, block, warp);
        } else {
            sb_end_warp(warp);
            block->live &= ~bit;
            SB_EACH_LANE (number, block->barriers_in_use)
                release_if_full(worker, block, number);
        }
    }
    block->ready = spinning;
    return advanced || (worker->stores != stores && !worker->turn_expired);
}

bool sb_run_block(sb_worker *worker, sb_block *block)
{
    if (worker->windows_block && worker->windows_block != block)
        sb_forget_windows(worker);
    worker->windows_block = block;
    while (block->ready)
        if (!run_round(worker, block) || (block->ready && sb_takes_turns(worker->launch->schedule)))
            return false;
    if (block->live)
        report_deadlock(worker, block);
    SB_NOTIFY(worker->launch, block_end, block->number, block->resident);
    return true;
}
