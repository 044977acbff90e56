// Giving a warp its slots, with the literals, parameters and special registers in place.

#include "base/bits.h"
#include "engine/scalar.h"
#include "engine/worker.h"

enum { CACHE_LINE = 64, MULTIPROCESSORS = 132, WARPS_PER_MULTIPROCESSOR = 64 };

uint8_t *sb_worker_bytes(sb_worker *worker, size_t size)
{
    uint8_t *bytes = sb_arena_alloc(&worker->arena, 1, size + CACHE_LINE);
    return bytes + (-(uintptr_t)bytes & (CACHE_LINE - 1));
}

// A special register that all the lanes of a warp agree on.
static uint64_t common_value(const sb_warp_state *warp, uint64_t special)
{
    const sb_launch *launch = warp->worker->launch;
    switch (special) {
    case SB_SPECIAL_NTID_X ... SB_SPECIAL_NTID_Z: return sb_along(launch->block, special - SB_SPECIAL_NTID_X);
    case SB_SPECIAL_CTAID_X ... SB_SPECIAL_CTAID_Z:
        return sb_along(warp->block->coordinates, special - SB_SPECIAL_CTAID_X) +
               sb_along(launch->block_shift, special - SB_SPECIAL_CTAID_X);
    case SB_SPECIAL_NCTAID_X ... SB_SPECIAL_NCTAID_Z: return sb_along(launch->grid, special - SB_SPECIAL_NCTAID_X);
    case SB_SPECIAL_WARPID: return warp->view.index;
    case SB_SPECIAL_NWARPID: return WARPS_PER_MULTIPROCESSOR;
    case SB_SPECIAL_SMID: return warp->view.block % MULTIPROCESSORS;
    case SB_SPECIAL_NSMID: return MULTIPROCESSORS;
    case SB_SPECIAL_GRIDID: return 1;
    case SB_SPECIAL_DYNAMIC_SMEM_SIZE: return launch->dynamic_shared;
    case SB_SPECIAL_TOTAL_SMEM_SIZE: return warp->worker->grid->shared_size;
    case SB_SPECIAL_ENVREG1: return launch->grid_workspace >> 32;
    case SB_SPECIAL_ENVREG2: return (uint32_t)launch->grid_workspace;
    default:
        sb_raise(SB_UNSUPPORTED, "%s reads a special register that samebits does not model",
                 launch->program->kernel->name);
    }
}

static uint32_t lane_value(uint64_t special, unsigned lane)
{
    uint32_t own = 1U << lane, below = own - 1;
    switch (special) {
    case SB_SPECIAL_LANEMASK_EQ: return own;
    case SB_SPECIAL_LANEMASK_LT: return below;
    case SB_SPECIAL_LANEMASK_LE: return below | own;
    case SB_SPECIAL_LANEMASK_GE: return ~below;
    case SB_SPECIAL_LANEMASK_GT: return ~(below | own);
    default: return lane;
    }
}

static void set_thread_indices(const sb_warp_state *warp, uint32_t *restrict values, uint64_t axis)
{
    const uint32_t *indices = &warp->worker->grid->thread_ids[axis][(size_t)warp->view.index * SB_LANES];
    uint32_t shift = sb_along(warp->worker->launch->thread_shift, axis);
    SB_ALL_LANES (lane)
        values[lane] = indices[lane] + shift;
}

static void set_special(sb_warp_state *warp, const sb_preset *preset)
{
    uint32_t *values = sb_slot_values(&warp->view, preset->slot);
    uint64_t special = preset->value;
    if (special <= SB_SPECIAL_TID_Z)
        set_thread_indices(warp, values, special - SB_SPECIAL_TID_X);
    else if (special == SB_SPECIAL_LANEID || (special >= SB_SPECIAL_LANEMASK_EQ && special <= SB_SPECIAL_LANEMASK_GT))
        SB_ALL_LANES (lane)
            values[lane] = lane_value(special, lane);
    else
        sb_fill_lanes(values, preset->slot.width, common_value(warp, special));
}

static void make_storage(sb_warp_state *warp)
{
    sb_worker *worker = warp->worker;
    const sb_program *program = worker->launch->program;
    sb_storage *storage = warp->storage = SB_NEW(&worker->arena, sb_storage, 1);
    storage->slots = warp->view.slots = sb_worker_bytes(worker, (size_t)program->slot_count * SB_SLOT_BYTES);
    storage->local = sb_worker_bytes(worker, (size_t)program->local_size * SB_LANES);
    storage->resident = worker->storage_count++;
    SB_EACH (literal, worker->code->literals)
        sb_fill_lanes(sb_slot_values(&warp->view, literal->slot), literal->slot.width, literal->value);
    SB_EACH (special, worker->code->launch_specials)
        set_special(warp, special);
    warp->view.active = UINT32_MAX;
    sb_run_steps(&warp->view, program->steps, program->steps + worker->code->prologue_count);
}

void sb_begin_warp(sb_warp_state *warp)
{
    sb_worker *worker = warp->worker;
    sb_warp *view = &warp->view;
    view->block = warp->block->number;
    if (worker->free_storage) {
        warp->storage = worker->free_storage;
        worker->free_storage = warp->storage->next_free;
        for (size_t lane = 0; worker->code->frames_size && lane < SB_LANES; lane++)
            memset(warp->storage->local + lane * worker->launch->program->local_size, 0, worker->code->frames_size);
    } else {
        make_storage(warp);
    }
    view->slots = warp->storage->slots;
    view->resident = warp->storage->resident;
    uint32_t threads = worker->grid->block_threads - view->index * SB_LANES;
    view->active = view->alive = (sb_lanes)sb_low_bits(threads < SB_LANES ? threads : SB_LANES);
    bool is_same_block = warp->storage->block == view->block + 1;
    SB_EACH (special, worker->code->warp_specials)
        if (!is_same_block || special->value <= SB_SPECIAL_TID_Z || special->value == SB_SPECIAL_WARPID)
            set_special(warp, special);
    warp->storage->block = view->block + 1;
    warp->groups[0] = (sb_group){worker->code->entry, view->alive};
    warp->group_count = 1;
    SB_NOTIFY(worker->launch, warp_begin, view);
}

void sb_end_warp(sb_warp_state *warp)
{
    warp->storage->next_free = warp->worker->free_storage;
    warp->worker->free_storage = warp->storage;
    warp->storage = NULL;
}
