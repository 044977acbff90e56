#include "engine/access.h"

#include "base/bits.h"
#include "base/hash.h"
#include "base/inline.h"
#include "engine/addresses.h"
#include "engine/deferred.h"
#include "ptx/ptx.h"

#include <inttypes.h>

enum { NEAR_MISS = 4096 }; // bytes outside shared or local memory within which a card is unlikely to fault

// A contiguous range of addresses, and where its bytes are.
typedef struct region {
    sb_memory_window window;
    sb_modifier space;
    size_t lane_stride; // each lane has its own local memory
} region;

static sb_access_kind kind_of(const sb_step *step)
{
    return step->form.op == SB_OP_LD ? SB_ACCESS_LOAD : step->form.op == SB_OP_ST ? SB_ACCESS_STORE : SB_ACCESS_ATOMIC;
}

static sb_form atomic_form(const sb_step *step, sb_modifier space)
{
    sb_form form = step->form;
    form.space = space == SB_MOD_SHARED ? SB_MOD_SHARED : SB_MOD_GLOBAL;
    return form;
}

void sb_prepare_access(sb_step *step)
{
    sb_form form = atomic_form(step, step->space);
    char text[96];
    if (kind_of(step) == SB_ACCESS_ATOMIC && !step->evaluate && !(step->evaluate = sb_evaluator_of_atomic(&form)))
        sb_raise(SB_UNSUPPORTED, "samebits cannot run `%s` (PTX line %u)", sb_form_text(&step->form, text, sizeof text),
                 step->instruction->ptx_line);
}

bool sb_polls(const sb_step *step)
{
    return (step->form.op == SB_OP_ATOM && step->result.width) ||
           (step->form.op == SB_OP_LD && step->form.order > SB_MOD_WEAK);
}

typedef struct first_write {
    sb_grid *grid;
    sb_allocation *allocation;
    const sb_step *step;
} first_write;

static void notify_once(void *context)
{
    const first_write *write = context;
    sb_grid *grid = write->grid;
    SB_EACH (written, grid->written)
        if (*written == write->allocation)
            return;
    grid->launch->writing(grid->launch->context, write->allocation, write->step);
    SB_PUSH(&grid->arena, grid->written, write->allocation);
}

static void unlock_grid(void *context)
{
    const first_write *write = context;
    pthread_mutex_unlock(&write->grid->lock);
}

static uint8_t *bytes_to_write(sb_worker *worker, sb_allocation *allocation, const sb_step *step)
{
    const sb_launch *launch = worker->launch;
    // Loads may still be looking at the parent's bytes.
    if (launch->overlay && !sb_overlay_copy(launch->overlay, allocation))
        sb_forget_windows(worker);
    if (launch->writing && allocation != worker->last_written) {
        pthread_mutex_lock(&worker->grid->lock);
        sb_finally(notify_once, unlock_grid, &(first_write){worker->grid, allocation, step});
        worker->last_written = allocation;
    }
    return launch->overlay ? sb_overlay_write(launch->overlay, allocation) : allocation->bytes;
}

static sb_modifier space_of_generic(uint64_t address)
{
    if (sb_in_window(address, SB_SHARED_WINDOW))
        return SB_MOD_SHARED;
    if (sb_in_window(address, SB_LOCAL_WINDOW))
        return SB_MOD_LOCAL;
    return sb_in_window(address, SB_PARAMETER_WINDOW) ? SB_MOD_PARAM : SB_MOD_GLOBAL;
}

// The region that an address of `space` refers to. The address may be out of its bounds. `writes` is the step that
// writes, or NULL for a read.
static region region_of(sb_warp_state *warp, sb_modifier space, uint64_t address, const sb_step *writes)
{
    sb_worker *worker = warp->worker;
    const sb_launch *launch = worker->launch;
    bool generic = space == SB_MOD_NONE;
    space = generic ? space_of_generic(address) : space;
    if (space == SB_MOD_SHARED)
        return (region){{generic ? SB_SHARED_WINDOW : 0, worker->grid->shared_size, warp->block->shared}, space};
    if (space == SB_MOD_LOCAL)
        return (region){{generic ? SB_LOCAL_WINDOW : 0, launch->program->local_size, warp->storage->local},
                        space,
                        launch->program->local_size};
    if (space == SB_MOD_PARAM)
        return (region){{generic ? SB_PARAMETER_WINDOW : 0, writes ? 0 : launch->program->parameter_size,
                         (uint8_t *)launch->parameters},
                        space};
    sb_allocation *allocation = sb_memory_find(launch->memory, address);
    if (!allocation)
        return (region){.space = space};
    if (!writes || kind_of(writes) != SB_ACCESS_ATOMIC)
        sb_close_backlog(worker, allocation);
    uint8_t *bytes =
        writes ? bytes_to_write(worker, allocation, writes) : (uint8_t *)sb_overlay_read(launch->overlay, allocation);
    return (region){{allocation->address, allocation->size, bytes, allocation}, space};
}

static region cached_region(sb_warp_state *warp, const sb_step *step, uint64_t address)
{
    sb_memory_window *window = &warp->worker->windows[step->index];
    if (address - window->start < window->size)
        return (region){*window, window->allocation ? SB_MOD_GLOBAL : SB_MOD_SHARED};
    region found = region_of(warp, step->space, address, step->form.op == SB_OP_LD ? NULL : step);
    if (found.space == SB_MOD_GLOBAL || found.space == SB_MOD_SHARED)
        *window = found.window;
    return found;
}

static bool holds(const sb_memory_window *window, uint64_t offset, uint64_t size)
{
    return offset < window->size && size <= window->size - offset;
}

bool sb_peek(sb_warp *warp, unsigned lane, uint64_t address, void *to, size_t size)
{
    region found = region_of(sb_state_of(warp), SB_MOD_NONE, address, NULL);
    uint64_t offset = address - found.window.start;
    if (!holds(&found.window, offset, size))
        return false;
    memcpy(to, found.window.bytes + lane * found.lane_stride + offset, size);
    return true;
}

static sb_result_code status_of(const sb_invalid_access *invalid_access, const region *near, const sb_worker *worker)
{
    if (near->space == SB_MOD_GLOBAL)
        return invalid_access->nearest ? SB_SUCCESS : SB_ILLEGAL_ADDRESS;
    bool has_stack = worker->launch->program->local_size > worker->code->frames_size;
    if (near->space == SB_MOD_LOCAL && has_stack && (int64_t)invalid_access->address > 0)
        return SB_STACK_OVERFLOW;
    return near->space != SB_MOD_PARAM &&
                   invalid_access->address + NEAR_MISS < near->window.size + UINT64_C(2) * NEAR_MISS
               ? SB_SUCCESS
               : SB_ILLEGAL_ADDRESS;
}

static void handle_invalid_access(sb_warp *warp, const sb_step *step, unsigned lane, uint64_t address,
                                  const region *near)
{
    const sb_worker *worker = sb_state_of(warp)->worker;
    sb_invalid_access invalid_access = {step,   kind_of(step), near->space, lane, sb_type_bits(step->form.type) / 8,
                                        address};
    if (near->space == SB_MOD_GLOBAL)
        invalid_access.nearest = sb_memory_nearest(worker->launch->memory, address);
    else
        invalid_access.address -= near->window.start;
    invalid_access.status = status_of(&invalid_access, near, worker);
    if (!invalid_access.status && address % step->alignment)
        invalid_access.status = SB_MISALIGNED_ADDRESS;
    for (unsigned i = 0; i < worker->launch->observer_count; i++)
        if (worker->launch->observers[i]->invalid_access)
            worker->launch->observers[i]->invalid_access(worker->launch->observers[i]->self, warp, &invalid_access);

    const char *verb = invalid_access.kind == SB_ACCESS_LOAD ? "reads" : "writes";
    const char *space = near->space == SB_MOD_SHARED ? "shared " : near->space == SB_MOD_LOCAL ? "local " : "";
    if (invalid_access.status == SB_STACK_OVERFLOW)
        sb_stop(warp, step, lane, invalid_access.status, "a thread needs more than %" PRIu64 " bytes of stack",
                near->window.size);
    if (invalid_access.status == SB_MISALIGNED_ADDRESS)
        sb_stop(warp, step, lane, invalid_access.status,
                "a thread %s %u bytes at %saddress %#" PRIx64 ", which is not a multiple of %u", verb, step->alignment,
                space, invalid_access.address, step->alignment);
    if (invalid_access.status)
        sb_stop(warp, step, lane, invalid_access.status,
                "a thread %s %saddress 0x%" PRIx64 ", which is outside the device's memory", verb, space,
                invalid_access.address);
}

// Relaxed atomics, since the kernel's own races must not become ours.
static inline uint64_t load(const uint8_t *at, unsigned size)
{
    switch (size) {
    case 1: return __atomic_load_n(at, __ATOMIC_RELAXED);
    case 2: return __atomic_load_n((const uint16_t *)at, __ATOMIC_RELAXED);
    case 4: return __atomic_load_n((const uint32_t *)at, __ATOMIC_RELAXED);
    default: return __atomic_load_n((const uint64_t *)at, __ATOMIC_RELAXED);
    }
}

static inline void store(void *at, unsigned size, uint64_t value)
{
    switch (size) {
    case 1: __atomic_store_n((uint8_t *)at, (uint8_t)value, __ATOMIC_RELAXED); break;
    case 2: __atomic_store_n((uint16_t *)at, (uint16_t)value, __ATOMIC_RELAXED); break;
    case 4: __atomic_store_n((uint32_t *)at, (uint32_t)value, __ATOMIC_RELAXED); break;
    default: __atomic_store_n((uint64_t *)at, value, __ATOMIC_RELAXED);
    }
}

static inline bool replace(void *at, unsigned size, uint64_t old, uint64_t value)
{
    switch (size) {
    case 2: return __sync_bool_compare_and_swap((uint16_t *)at, (uint16_t)old, (uint16_t)value);
    case 4: return __sync_bool_compare_and_swap((uint32_t *)at, (uint32_t)old, (uint32_t)value);
    default: return __sync_bool_compare_and_swap((uint64_t *)at, old, value);
    }
}

typedef struct lane_data {
    uint64_t offsets[SB_LANES], before[SB_LANES], after[SB_LANES];
} lane_data;

static void defer_lanes(sb_warp *warp, const sb_step *step, const sb_memory_window *window, sb_lanes lanes,
                        const lane_data *data)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    sb_backlog *backlog = sb_backlog_for(worker, window, step);
    SB_EACH_LANE (lane, lanes) {
        uint64_t term = sb_slot_value(warp, step->sources[1], lane);
        if (backlog)
            sb_defer(worker, backlog, backlog->stripe_bits, data->offsets[lane], term);
        else
            sb_add_now(worker, window, step, data->offsets[lane], term);
    }
    worker->stores++;
}

static inline void update(sb_warp *warp, const sb_step *step, const region *within, sb_lanes lanes, lane_data *data,
                          unsigned size)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    uint64_t mask = sb_low_bits(8 * size);
    sb_form form = atomic_form(step, within->space);
    sb_evaluator *evaluate =
        step->space == SB_MOD_NONE && within->space == SB_MOD_SHARED && sb_kind_of(form.type) >= SB_KIND_FLOAT
            ? sb_evaluator_of_atomic(&form)
            : step->evaluate;
    bool contended = worker->grid->threaded && within->space == SB_MOD_GLOBAL;
    bool backwards = worker->launch->schedule == SB_SCHEDULE_BACKWARDS;
    for (unsigned lane; lanes; lanes &= ~(1U << lane)) {
        lane = backwards ? sb_last_lane(lanes) : sb_first_lane(lanes);
        uint8_t *at = within->window.bytes + lane * within->lane_stride + data->offsets[lane];
        uint64_t in[SB_MOST_SOURCES] = {0, sb_slot_value(warp, step->sources[1], lane) & mask,
                                        sb_slot_value(warp, step->sources[2], lane) & mask};
        do {
            in[0] = load(at, size);
            data->after[lane] = evaluate(&form, in) & mask;
        } while (contended && data->after[lane] != in[0] && !replace(at, size, in[0], data->after[lane]));
        if (!contended)
            store(at, size, data->after[lane]);
        data->before[lane] = in[0];
        worker->stores += data->after[lane] != in[0];
    }
}

SB_ALWAYS_INLINE void move_lanes(sb_warp *warp, const sb_step *step, const region *within, sb_lanes lanes,
                                 lane_data *data, unsigned size)
{
    uint8_t *bytes = within->window.bytes;
    size_t stride = within->lane_stride;
    if (kind_of(step) == SB_ACCESS_ATOMIC) {
        update(warp, step, within, lanes, data, size);
    } else if (kind_of(step) == SB_ACCESS_LOAD) {
        SB_EACH_LANE (lane, lanes)
            data->before[lane] = load(bytes + lane * stride + data->offsets[lane], size);
    } else {
        sb_read_lanes(data->after, warp, step->sources[1]);
        SB_EACH_LANE (lane, lanes) {
            data->before[lane] = load(bytes + lane * stride + data->offsets[lane], size);
            store(bytes + lane * stride + data->offsets[lane], size, data->after[lane] &= sb_low_bits(8 * size));
        }
    }
}

static void write_result(void *result, const sb_step *step, sb_lanes lanes, const uint64_t *values, unsigned size)
{
    uint64_t sign = sb_kind_of(step->form.type) == SB_KIND_SIGNED ? UINT64_C(1) << (8 * size - 1) : 0;
    if (step->result.width == SB_WIDTH_64)
        SB_EACH_LANE (lane, lanes)
            ((uint64_t *)result)[lane] = (values[lane] ^ sign) - sign;
    else if (step->result.width)
        SB_EACH_LANE (lane, lanes)
            sb_set_lane_value(result, step->result.width == SB_WIDTH_32 ? SB_WIDTH_32 : SB_WIDTH_PREDICATE, lane,
                              (values[lane] ^ sign) - sign);
}

static void perform(void *result, sb_warp *warp, const sb_step *step, const region *within, sb_lanes lanes,
                    lane_data *data)
{
    sb_worker *worker = sb_state_of(warp)->worker;
    sb_access_kind kind = kind_of(step);
    unsigned size = sb_type_bits(step->form.type) / 8;
    if (kind == SB_ACCESS_ATOMIC && within->space == SB_MOD_GLOBAL && worker->grid->stripe_locks) {
        defer_lanes(warp, step, &within->window, lanes, data);
        return;
    }
    if (size == 4)
        move_lanes(warp, step, within, lanes, data, 4);
    else if (size == 8)
        move_lanes(warp, step, within, lanes, data, 8);
    else
        move_lanes(warp, step, within, lanes, data, size);
    worker->stores += kind == SB_ACCESS_STORE && within->space != SB_MOD_LOCAL;

    if (within->space == SB_MOD_PARAM) {
        worker->unreported = true;
    } else if (worker->launch->observer_count) {
        sb_access event = {step,          kind,         within->space, within->window.allocation, lanes, size,
                           data->offsets, data->before, data->after};
        SB_NOTIFY(worker->launch, access, warp, &event);
    }
    if (sb_polls(step) && within->space != SB_MOD_LOCAL) {
        uint64_t fingerprint = step->index + UINT64_C(1);
        SB_EACH_LANE (lane, lanes)
            fingerprint = (fingerprint * SB_GOLDEN_RATIO + data->offsets[lane]) * UINT64_C(0xd6e8feb86659fd93) +
                          data->before[lane];
        sb_note_poll(worker, fingerprint);
    }
    write_result(result, step, lanes, data->before, size);
}

void sb_access_lanes(void *result, const sb_step *step, sb_warp *warp, sb_lanes lanes)
{
    // Shared and local addresses have 32 bits, in whatever register they come.
    bool is_short = step->space == SB_MOD_SHARED || step->space == SB_MOD_LOCAL;
    uint64_t addresses[SB_LANES], size = sb_type_bits(step->form.type) / 8;
    sb_read_lanes(addresses, warp, step->sources[0]);
    uint64_t kept = is_short ? UINT32_MAX : UINT64_MAX, sign = is_short ? UINT64_C(1) << 31 : 0,
             offset = (uint64_t)step->offset;
    SB_ALL_LANES (lane)
        addresses[lane] = (((addresses[lane] + offset) & kept) ^ sign) - sign;
    while (lanes) {
        unsigned first = sb_first_lane(lanes);
        region within = cached_region(sb_state_of(warp), step, addresses[first]);
        lane_data data;
        uint64_t start = within.window.start, count = within.window.size < size ? 0 : within.window.size - size + 1,
                 misaligned = step->alignment - 1U;
        sb_lanes inside = lanes;
        SB_EACH_LANE (lane, lanes) {
            data.offsets[lane] = addresses[lane] - start;
            if (__builtin_expect(data.offsets[lane] >= count || addresses[lane] & misaligned, 0))
                inside &= ~(1U << lane);
        }
        if (inside >> first & 1) {
            perform(result, warp, step, &within, inside, &data);
            lanes &= ~inside;
            continue;
        }
        handle_invalid_access(warp, step, first, addresses[first], &within);
        if (step->result.width)
            sb_set_lane_value(result, step->result.width, first, 0);
        lanes &= lanes - 1;
    }
}

void sb_run_access(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp)
{
    (void)a, (void)b, (void)c;
    sb_access_lanes(result, step, warp, warp->active);
}
