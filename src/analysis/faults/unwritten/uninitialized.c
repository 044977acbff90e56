// Checks a launch for undefined values, and follows them through registers, shuffles and memory until they reach an
// address, a branch or a result.
#include "analysis/common/flow.h"
#include "analysis/faults/barriers.h"
#include "analysis/faults/unread_index.h"
#include "analysis/faults/unwritten/contents.h"
#include "analysis/faults/unwritten/definedness.h"
#include "analysis/faults/unwritten/managed.h"
#include "analysis/faults/unwritten/unset.h"
#include "base/bits.h"
#include "engine/services.h"

typedef struct sb_uninitialized {
    sb_observer observer;
    sb_checker *checker;
    sb_contents *contents;
    sb_side_table warps, blocks;
    sb_side_table drafts;          // of a fork, by allocation
    sb_state *step_states;         // by step: the origin that it is, or 0
    SB_LIST(sb_content *) written; // global memory whose states this launch has changed
    uint32_t live;                 // tainted slots, in all warps
    sb_unsets unset;
    sb_state *unset_states; // the origin of each
    bool any_origin, has_numba_fill;
} sb_uninitialized;

extern const sb_check sb_uninitialized_check;

// A fork's own record of an allocation. Its states are copied from the original as they are accessed.
typedef struct draft {
    sb_content content;
    sb_content *original;
    size_t start, end; // around the accessed bytes
} draft;

static const uint64_t all_written = UINT64_C(0x0101010101010101) * SB_STATE_WRITTEN;

static const sb_taint clean;

// The states of shared or local memory. Only as much as was used is cleared for the next block or warp.
typedef struct scratch {
    sb_state *states;
    size_t used;
} scratch;

typedef struct warp_taints {
    sb_taint **slots;
    uint32_t live, block_resident;
    scratch local; // eight bytes of each lane in turn
} warp_taints;

static warp_taints *taints_of(const sb_uninitialized *check, const sb_warp *warp)
{
    return check->warps.items[warp->resident];
}

// NULL if none of `lanes` is tainted.
static const sb_taint *taint_of(const warp_taints *taints, sb_slot slot, sb_lanes lanes)
{
    const sb_taint *taint = taints->live && slot.width ? taints->slots[slot.index] : NULL;
    return taint && taint->lanes & lanes ? taint : NULL;
}

static void count_live(sb_uninitialized *check, warp_taints *taints, int change)
{
    taints->live += change;
    check->live += change;
    check->observer.wants_steps = check->live || check->unset.has_calls;
}

// Gives `lanes` of the slot the taint `from`.
static void assign(sb_uninitialized *check, warp_taints *taints, sb_slot slot, sb_lanes lanes, const sb_taint *from)
{
    if (!slot.width || !(from->lanes || taints->live))
        return;
    if (!taints->slots)
        taints->slots = SB_NEW(&check->checker->arena, sb_taint *, check->checker->info->launch->program->slot_count);
    sb_taint **to = &taints->slots[slot.index];
    if (!*to && !from->lanes)
        return;
    if (!*to)
        *to = SB_NEW(&check->checker->arena, sb_taint, 1);
    bool was_live = (*to)->lanes;
    (*to)->lanes &= ~lanes;
    SB_EACH_LANE (lane, from->lanes)
        sb_taint_lane(*to, lane, from->states[lane], from->bits[lane]);
    count_live(check, taints, ((*to)->lanes != 0) - was_live);
}

static bool is_followed(const sb_uninitialized *check, sb_state state)
{
    if (state < SB_STATE_ORIGINS)
        return false;
    const sb_undefined *origin = sb_origin_of(&check->contents->origins, state);
    if (check->checker->is_fork && !origin->is_settled)
        sb_abandon_fork();
    return !origin->use && !origin->is_settled;
}

static void use_taint(sb_uninitialized *check, const sb_taint *taint, const sb_step *step, sb_lanes lanes,
                      const char *how)
{
    SB_EACH_LANE (lane, taint->lanes & lanes)
        if (is_followed(check, taint->states[lane])) {
            sb_undefined *origin = sb_origin_of(&check->contents->origins, taint->states[lane]);
            origin->use = how;
            origin->used_at = sb_place_of_step(check->checker->info, step);
            check->any_origin = true;
        }
}

// Notes a use of the step's first source that is a fault if the source is undefined. Returns whether it was.
static bool use(sb_uninitialized *check, const sb_warp *warp, const sb_step *step, sb_lanes lanes, const char *how)
{
    const sb_taint *taint = taint_of(taints_of(check, warp), step->sources[0], lanes);
    if (taint)
        use_taint(check, taint, step, lanes, how);
    return taint;
}

static sb_state add_origin(sb_uninitialized *check, const sb_warp *warp, const sb_step *step, unsigned lane,
                           sb_undefined origin)
{
    const sb_launch_info *info = check->checker->info;
    if (check->checker->is_fork)
        sb_abandon_fork();
    origin.place = sb_place_of_step(info, step);
    origin.thread = sb_name_thread(info->launch, warp->block, sb_thread_of(warp, lane));
    check->any_origin = true;
    return check->step_states[step->index] = sb_origins_add(&check->contents->origins, check->checker, origin);
}

// Cooperative groups set their bits one by one in the driver's own shared memory, which a special register names.
static bool is_reserved(const sb_uninitialized *check, const sb_access *access, unsigned lane)
{
    const sb_program *program = check->checker->info->launch->program;
    const sb_placement *placement =
        access->space == SB_MOD_SHARED ? sb_shared_placement_at(program, access->offsets[lane]) : NULL;
    return placement && *placement->variable->name == '%';
}

static sb_state origin_of_read(sb_uninitialized *check, const sb_warp *warp, const sb_access *access, unsigned lane)
{
    // The engine fills some of a call's parameters and results itself.
    if (access->step->form.space == SB_MOD_PARAM || is_reserved(check, access, lane))
        return SB_STATE_WRITTEN;
    // Fresh managed memory is zero, so any other value has come from a store by the host that was not seen.
    if (access->space == SB_MOD_GLOBAL && sb_host_can_write(access->allocation) && access->before[lane])
        return SB_STATE_WRITTEN;
    if (check->step_states[access->step->index])
        return check->step_states[access->step->index];
    sb_undefined origin = {.source = access->space == SB_MOD_SHARED ? SB_FROM_SHARED : SB_FROM_LOCAL,
                           .names = sb_name_access(check->checker, access, lane)};
    if (access->space == SB_MOD_LOCAL && check->has_numba_fill)
        origin.source = SB_FROM_NUMBA_LOCAL;
    if (access->space == SB_MOD_GLOBAL) {
        origin.source = SB_FROM_GLOBAL;
        origin.allocated_at = access->allocation->allocated_at;
        const sb_content *content = sb_content_of(check->contents, access->allocation);
        if (sb_content_is_empty(content))
            origin.skipped = content->skipped;
    }
    return add_origin(check, warp, access->step, lane, origin);
}

static void read_states(sb_uninitialized *check, const sb_warp *warp, const sb_access *access, unsigned lane,
                        const sb_state *states, sb_taint *into)
{
    sb_state found = 0;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < access->size; i++) {
        sb_state state = states[i] == SB_STATE_NEVER_WRITTEN ? origin_of_read(check, warp, access, lane) : states[i];
        if (is_followed(check, state)) {
            found = found & SB_STATE_COMPUTED ? found : state;
            bits |= UINT64_C(0xff) << 8 * i;
        }
    }
    sb_taint_lane(into, lane, found, bits);
}

// Returns the change in the number of undefined bytes.
static int write_states(sb_state *states, uint32_t size, sb_state state, uint64_t bits)
{
    int change = 0;
    for (uint32_t i = 0; i < size; i++) {
        // A byte in which a bit field has been set counts as written.
        uint8_t undefined = (uint8_t)(bits >> 8 * i);
        change -= states[i] != SB_STATE_WRITTEN;
        states[i] = undefined == 0xff || (undefined && state & SB_STATE_COMPUTED) ? state : SB_STATE_WRITTEN;
        change += states[i] != SB_STATE_WRITTEN;
    }
    return change;
}

// What a store or an atomic leaves in memory, given what an atomic found there.
static void find_stored(sb_uninitialized *check, const warp_taints *taints, const sb_access *access,
                        const sb_taint *found, sb_taint *stored)
{
    const sb_step *step = access->step;
    bool replaces = access->kind == SB_ACCESS_STORE || step->form.operation == SB_MOD_EXCH;
    // Padding is never copied as a lone floating-point number.
    bool is_number =
        !replaces || (access->space == SB_MOD_GLOBAL && !step->form.vector && !sb_is_integral(step->form.type));
    for (unsigned i = 1; i < step->source_count; i++) {
        const sb_taint *operand = taint_of(taints, step->sources[i], access->lanes);
        SB_EACH_LANE (lane, operand ? operand->lanes & access->lanes : 0)
            if (is_followed(check, operand->states[lane]))
                sb_taint_lane(stored, lane, operand->states[lane] | (is_number ? SB_STATE_COMPUTED : 0),
                              replaces ? operand->bits[lane] : UINT64_MAX);
    }
    SB_EACH_LANE (lane, replaces ? 0 : found->lanes)
        sb_taint_lane(stored, lane, found->states[lane] | SB_STATE_COMPUTED, UINT64_MAX);
}

static sb_state *scratch_states(sb_uninitialized *check, scratch *memory, size_t size)
{
    if (!memory->states)
        memory->states = SB_NEW(&check->checker->arena, sb_state, size + 2 * sizeof(uint64_t));
    return memory->states;
}

static void note_store(sb_uninitialized *check, sb_content *content, const sb_step *step, uint32_t size)
{
    if (!content->store)
        SB_PUSH(&check->checker->arena, check->written, content);
    content->store = step;
    content->has_mixed_sizes |= content->store_size && content->store_size != size;
    content->store_size = size;
}

static void note_global_write(sb_uninitialized *check, sb_content *content, const sb_access *access,
                              const sb_taint *stored)
{
    note_store(check, content, access->step, access->size);
    content->element_size =
        access->allocation->array.element_size ? access->allocation->array.element_size : access->size;
    SB_EACH_LANE (lane, stored->lanes) {
        sb_origin_of(&check->contents->origins, stored->states[lane])->is_stored = true;
        content->has_result = true;
    }
}

static void note_change(sb_content *content, scratch *memory, size_t at, int change)
{
    if (content)
        content->undefined += change;
    else if (at + sizeof(uint64_t) > memory->used)
        memory->used = at + sizeof(uint64_t);
}

static inline size_t local_position(uint64_t offset, unsigned lane)
{
    return (offset / 8 * SB_LANES + lane) * 8 + offset % 8;
}

static inline size_t position(const sb_access *access, unsigned lane)
{
    return access->space == SB_MOD_LOCAL ? local_position(access->offsets[lane], lane) : access->offsets[lane];
}

// The tables have room for a whole word past their last byte.
static inline uint64_t word_at(const sb_state *states)
{
    uint64_t word;
    memcpy(&word, states, sizeof word);
    return word;
}

static sb_lanes find_unwritten(const sb_access *access, const sb_state *states)
{
    uint64_t mask = sb_low_bits(8 * access->size);
    if (access->lanes == UINT32_MAX && access->space != SB_MOD_LOCAL && access->kind == SB_ACCESS_LOAD) {
        uint64_t differences = 0;
        SB_ALL_LANES (lane)
            differences |= word_at(states + access->offsets[lane]) ^ all_written;
        if (!(differences & mask))
            return 0;
    }
    sb_lanes unwritten = 0;
    SB_EACH_LANE (lane, access->lanes)
        unwritten |= (sb_lanes)(((word_at(states + position(access, lane)) ^ all_written) & mask) != 0) << lane;
    return unwritten;
}

// As write_states, for a value that is wholly defined.
static inline int define(sb_state *states, uint32_t size)
{
    if (word_at(states) << (64 - 8 * size) || size < 4)
        return write_states(states, size, SB_STATE_WRITTEN, 0);
    memcpy(states, &all_written, 4);
    memcpy(states + size - 4, &all_written, 4);
    return -(int)size;
}

static sb_content *content_of(sb_uninitialized *check, const sb_access *access)
{
    sb_content *original = sb_content_of(check->contents, access->allocation);
    if (!check->checker->is_fork || !original->undefined)
        return original;
    draft *own = sb_side_item(&check->checker->arena, &check->drafts, access->allocation->index, sizeof *own);
    if (!own->original) {
        *own = (draft){*original, original, SIZE_MAX};
        own->content.states = SB_NEW(&check->checker->arena, sb_state, original->size + sizeof(uint64_t));
        own->content.store = NULL;
    }
    SB_EACH_LANE (lane, access->lanes) {
        size_t start = access->offsets[lane], end = start + access->size;
        own->start = start < own->start ? start : own->start;
        own->end = end > own->end ? end : own->end;
        for (size_t at = start; original->states && at < end; at++)
            own->content.states[at] = own->content.states[at] ?: original->states[at];
    }
    return &own->content;
}

static void on_access(void *self, const sb_warp *warp, const sb_access *access)
{
    sb_uninitialized *check = self;
    warp_taints *taints = taints_of(check, warp);
    const sb_launch *launch = check->checker->info->launch;
    const sb_step *step = access->step;
    if (taints->live && use(check, warp, step, access->lanes, "becomes an address"))
        check->checker->suppressions[step->index] |= SB_SUPPRESS_UNDEFINED_ADDRESS;

    if (access->space == SB_MOD_LOCAL && access->kind == SB_ACCESS_STORE &&
        !access->after[__builtin_ctz(access->lanes)] && sb_is_numba_fill(step)) {
        check->has_numba_fill = true;
        return;
    }

    sb_content *content = NULL;
    scratch *memory = access->space == SB_MOD_LOCAL ? &taints->local : check->blocks.items[warp->block_resident];
    sb_state *states = NULL;
    if (access->space == SB_MOD_LOCAL)
        states = scratch_states(check, memory, sb_align_up(launch->program->local_size, 8) * SB_LANES);
    else if (access->space == SB_MOD_SHARED)
        states = scratch_states(check, memory, (size_t)launch->program->shared_size + launch->dynamic_shared);
    else if ((content = content_of(check, access))->undefined)
        states = sb_content_states(content);
    else if (!taints->live)
        return;

    sb_taint found, stored;
    found.lanes = stored.lanes = 0;
    sb_lanes unwritten = states ? find_unwritten(access, states) : 0;
    if (access->kind != SB_ACCESS_STORE) {
        SB_EACH_LANE (lane, unwritten)
            read_states(check, warp, access, lane, states + position(access, lane), &found);
        if (found.lanes && sb_is_printed(step))
            use_taint(check, &found, step, found.lanes, "is printed");
        if (content && !content->store)
            content->has_result = false;
    }
    if (access->kind != SB_ACCESS_LOAD)
        find_stored(check, taints, access, &found, &stored);
    assign(check, taints, step->result, access->lanes, &found);
    if (access->kind == SB_ACCESS_LOAD || !(unwritten | stored.lanes))
        return;

    if (!states)
        states = sb_content_states(content);
    if (content)
        note_global_write(check, content, access, &stored);
    // The lanes of an atomic all add to what memory holds, so a clean one must not hide a tainted one.
    SB_EACH_LANE (lane, unwritten & ~stored.lanes) {
        size_t at = position(access, lane);
        note_change(content, memory, at, define(states + at, access->size));
    }
    SB_EACH_LANE (lane, stored.lanes) {
        size_t at = position(access, lane);
        note_change(content, memory, at,
                    write_states(states + at, access->size, stored.states[lane], stored.bits[lane]));
    }
}

static void on_invalid_access(void *self, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    sb_uninitialized *check = self;
    if (use(check, warp, invalid_access->step, 1U << invalid_access->lane, "becomes an address"))
        check->checker->suppressions[invalid_access->step->index] |= SB_SUPPRESS_UNDEFINED_ADDRESS;
    assign(check, taints_of(check, warp), invalid_access->step->result, 1U << invalid_access->lane, &clean);
}

// A function starts with its variables unset. A called one's lie in a frame, where earlier calls have left values.
static void enter(sb_uninitialized *check, const sb_warp *warp, const sb_function *function, const uint64_t *frames)
{
    warp_taints *taints = taints_of(check, warp);
    for (uint32_t i = 0; i < check->unset.registers.count; i++) {
        const sb_unset *unset = &check->unset.registers.items[i];
        if (strcmp(unset->function->name, function->name) != 0)
            continue;
        sb_taint taint = {0};
        SB_EACH_LANE (lane, is_followed(check, check->unset_states[i]) ? warp->active : 0)
            sb_taint_lane(&taint, lane, check->unset_states[i], UINT64_MAX);
        assign(check, taints, unset->slot, taint.lanes, &taint);
    }
    SB_EACH (array, check->unset.arrays)
        SB_EACH_LANE (lane, frames && !strcmp(array->function->name, function->name) ? warp->active : 0)
            for (uint64_t at = frames[lane] + array->offset, end = at + array->size;
                 at < end && local_position(at, lane) < taints->local.used; at++)
                taints->local.states[local_position(at, lane)] = SB_STATE_NEVER_WRITTEN;
}

static void on_step(void *self, const sb_warp *warp, const sb_step *step, void *result)
{
    sb_uninitialized *check = self;
    warp_taints *taints = taints_of(check, warp);
    // A call's only addition pushes the callee's frame.
    if (step->form.op == SB_OP_ADD && sb_callee_of(step->instruction))
        enter(check, warp, sb_callee_of(step->instruction), result);
    if (!taints->live)
        return;
    const sb_taint *sources[SB_MOST_SOURCES] = {0};
    sb_lanes lanes = 0;
    for (unsigned i = 0; i < step->source_count; i++)
        if ((sources[i] = taint_of(taints, step->sources[i], warp->active)))
            lanes |= sources[i]->lanes & warp->active;
    sb_taint taint;
    taint.lanes = 0;
    if (lanes)
        sb_taint_compute(&taint, warp, step, lanes, sources);
    assign(check, taints, step->result, warp->active | ~warp->alive, &taint);
}

static void on_branch(void *self, const sb_warp *warp, const sb_step *step)
{
    use(self, warp, step, warp->active, "decides a branch");
}

static sb_state origin_of_shuffle(sb_uninitialized *check, const sb_warp *warp, const sb_collective *shuffle,
                                  unsigned lane)
{
    if (check->step_states[shuffle->step->index])
        return check->step_states[shuffle->step->index];
    unsigned source = shuffle->source_lanes[lane];
    sb_undefined origin = {.source = SB_FROM_SHUFFLE};
    sb_name *text = &origin.names.element;
    if (shuffle->masks[lane] >> source & 1)
        (void)snprintf(text->text, sizeof text->text, "lane %u, which has exited or does not exist", source);
    else
        (void)snprintf(text->text, sizeof text->text, "lane %u, which is outside the mask 0x%08x", source,
                       shuffle->masks[lane]);
    return add_origin(check, warp, shuffle->step, lane, origin);
}

static void shuffle(sb_uninitialized *check, const sb_warp *warp, const sb_collective *collective, sb_taint *result)
{
    const sb_taint *value = taint_of(taints_of(check, warp), collective->step->sources[0], collective->lanes);
    SB_EACH_LANE (lane, collective->lanes) {
        unsigned source = collective->source_lanes[lane];
        if (!((collective->met & collective->masks[lane]) >> source & 1)) {
            sb_state state = origin_of_shuffle(check, warp, collective, lane);
            if (is_followed(check, state))
                sb_taint_lane(result, lane, state | SB_STATE_COMPUTED, UINT32_MAX);
        } else if (value && (value->lanes & collective->lanes) >> source & 1) {
            sb_taint_lane(result, lane, value->states[source], value->bits[source]);
        }
    }
}

static void on_collective(void *self, const sb_warp *warp, const sb_collective *collective)
{
    sb_uninitialized *check = self;
    warp_taints *taints = taints_of(check, warp);
    const sb_step *step = collective->step;
    const sb_taint *value = taint_of(taints, step->sources[0], collective->lanes);
    sb_taint result;
    result.lanes = 0;
    if (step->form.op == SB_OP_SHFL)
        shuffle(check, warp, collective, &result);
    else if (value)
        SB_EACH_LANE (lane, collective->lanes) {
            sb_lanes from = value->lanes & collective->lanes & collective->masks[lane];
            uint64_t bits = step->form.mode == SB_MOD_BALLOT           ? from
                            : step->result.width == SB_WIDTH_PREDICATE ? 1
                                                                       : UINT32_MAX;
            if (from)
                sb_taint_lane(&result, lane, value->states[__builtin_ctz(from)] | SB_STATE_COMPUTED, bits);
        }
    assign(check, taints, step->result, collective->lanes, &result);
    if (step->instruction->result_count > 1)
        assign(check, taints, step[1].result, collective->lanes, &clean);
}

static void on_barrier(void *self, const sb_arrival *arrivals, unsigned count, bool stuck)
{
    (void)stuck;
    for (const sb_arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
        assign(self, taints_of(self, arrival->warp), arrival->step->result, arrival->lanes, &clean);
}

static void clear(scratch *memory)
{
    if (memory->used)
        memset(memory->states, SB_STATE_NEVER_WRITTEN, memory->used);
    memory->used = 0;
}

static void forget(sb_uninitialized *check, warp_taints *taints)
{
    for (uint32_t i = 0; taints->live && i < check->checker->info->launch->program->slot_count; i++)
        if (taints->slots[i] && taints->slots[i]->lanes) {
            taints->slots[i]->lanes = 0;
            count_live(check, taints, -1);
        }
}

static void on_warp(void *self, const sb_warp *warp)
{
    sb_uninitialized *check = self;
    warp_taints *taints = sb_side_item(&check->checker->arena, &check->warps, warp->resident, sizeof *taints);
    forget(check, taints);
    clear(&taints->local);
    taints->block_resident = warp->block_resident;
    enter(check, warp, check->checker->info->launch->program->kernel, NULL);
}

static void on_block(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block;
    sb_uninitialized *check = self;
    clear(sb_side_item(&check->checker->arena, &check->blocks, block_resident, sizeof(scratch)));
}

static void on_block_end(void *self, uint64_t block, uint32_t block_resident)
{
    (void)block;
    sb_uninitialized *check = self;
    for (uint32_t i = 0; check->live && i < check->warps.count; i++) {
        warp_taints *taints = check->warps.items[i];
        if (taints && taints->block_resident == block_resident)
            forget(check, taints);
    }
}

// Defines the bytes that a fork has, and returns how many of them were undefined.
static size_t define_as(sb_state *restrict states, const draft *own)
{
    const sb_state *restrict defined = own->content.states;
    size_t count = 0;
    for (size_t at = own->start; at < own->end; at++) {
        count += (defined[at] == SB_STATE_WRITTEN) & (states[at] != SB_STATE_WRITTEN);
        states[at] = defined[at] == SB_STATE_WRITTEN ? SB_STATE_WRITTEN : states[at];
    }
    return count;
}

// A fork follows no undefined value, so all that it does to memory is to define bytes.
static sb_observer *fork_check(void *self, sb_arena *arena)
{
    sb_uninitialized *check = self;
    // The forks must find every record made.
    const sb_allocation *allocation;
    for (uint32_t i = 0; (allocation = sb_memory_at(check->checker->info->launch->memory, i)); i++)
        if (allocation->bytes)
            sb_content_of(check->contents, allocation);
    return check->any_origin || check->unset.too_large ? NULL
                                                       : sb_fork_check(&sb_uninitialized_check, check->checker, arena);
}

static void merge_fork(void *self, void *fork)
{
    const sb_uninitialized *part = fork;
    SB_EACH (item, part->drafts) {
        const draft *own = *item;
        if (own && !own->original->store)
            own->original->has_result &= own->content.has_result;
    }
    SB_EACH (item, part->written) {
        const draft *own = (const draft *)*item;
        sb_content *content = own->original;
        note_store(self, content, own->content.store, own->content.store_size);
        content->has_mixed_sizes |= own->content.has_mixed_sizes;
        content->element_size = own->content.element_size;
        content->undefined -= define_as(sb_content_states(content), own);
    }
}

static sb_observer *begin(void *self, sb_checker *checker)
{
    sb_uninitialized *check = self;
    sb_contents *contents = sb_check_state(checker, &sb_contents_check);
    *check = (sb_uninitialized){
        .observer = {.self = check,
                     .block_begin = on_block,
                     .block_end = on_block_end,
                     .warp_begin = on_warp,
                     .access = on_access,
                     .invalid_access = on_invalid_access,
                     .collective = on_collective,
                     .barrier = on_barrier,
                     .step = on_step,
                     .branch = on_branch,
                     .fork = fork_check,
                     .merge = merge_fork},
        .checker = checker,
        .contents = contents,
        .step_states = SB_NEW(&checker->arena, sb_state, checker->info->launch->program->step_count),
        .unset = checker->is_fork ? ((sb_uninitialized *)sb_check_state(checker, &sb_uninitialized_check))->unset
                                  : sb_find_unset(&checker->arena, checker->info->launch->program),
    };
    check->observer.wants_steps = check->unset.has_calls;
    if (check->unset.too_large)
        sb_report_unchecked(checker->report, "%s is too large to search for variables with no starting value.",
                            checker->info->kernel);
    check->unset_states = SB_NEW(&checker->arena, sb_state, check->unset.registers.count + 1);
    check->any_origin = check->unset.registers.count;
    for (uint32_t i = 0; i < check->unset.registers.count; i++)
        check->unset_states[i] =
            sb_origins_add(&contents->origins, checker,
                           (sb_undefined){.place = check->unset.registers.items[i].place, .source = SB_FROM_REGISTER});
    return &check->observer;
}

// Settles the values that other faults explain: those of suppressed steps and, if a barrier has failed, all from shared
// memory and shuffles. `aside` is a sentence to go with reads of shared memory, or NULL.
static void settle_explained(sb_uninitialized *check, const char *aside)
{
    sb_checker *checker = check->checker;
    const sb_barriers *barriers = sb_check_state(checker, &sb_barrier_check);
    bool barrier_failed = barriers->finding.message;
    sb_undefined_origins *origins = &check->contents->origins;
    for (uint32_t i = 0; check->any_origin && i < checker->info->launch->program->step_count; i++) {
        if (check->step_states[i] < SB_STATE_ORIGINS)
            continue;
        sb_undefined *origin = sb_origin_of(origins, check->step_states[i]);
        origin->is_settled |=
            checker->suppressions[i] & (SB_SUPPRESS_OUT_OF_BOUNDS | SB_SUPPRESS_EARLY_READ) ||
            (barrier_failed && (origin->source == SB_FROM_SHARED || origin->source == SB_FROM_SHUFFLE));
        origin->aside = origin->source == SB_FROM_SHARED ? sb_intern(checker->strings, aside) : NULL;
    }
}

static void report_uses(sb_uninitialized *check)
{
    sb_checker *checker = check->checker;
    sb_undefined_origins *origins = &check->contents->origins;
    for (sb_undefined *origin = origins->items; check->any_origin && origin < origins->items + origins->count;
         origin++) {
        if (origin->kernel && origin->use && !origin->is_settled) {
            sb_origin_report(origin, checker->report, origin->use, origin->used_at);
            checker->faulted = true;
        }
        origin->use = NULL;
        if (!origin->is_stored)
            *origin = (sb_undefined){0};
    }
    SB_EACH (item, check->written) {
        sb_content *content = *item;
        if (!content->store)
            continue;
        content->written_at = sb_intern_place(checker->strings, sb_place_of_step(checker->info, content->store));
        if (!content->is_host_visible)
            continue;
        checker->faulted |= sb_contents_deliver(check->contents, content, 0, content->size,
                                                "is stored where the host reads it", content->written_at);
        sb_managed_device_wrote(content);
    }
}

static void note_odd_index(sb_checker *checker, sb_launch_record *launch)
{
    sb_odd_index odd = sb_find_partial_index(&checker->arena, checker->info->launch);
    if (!odd.instruction)
        return;
    launch->indexed_at = sb_intern_place(checker->strings, sb_place_of_instruction(checker->info, odd.instruction));
    launch->index_fault = sb_intern(checker->strings, odd.message);
}

// Notes what the launch was given and what it wrote, and whether a fault explains any gaps in its outputs.
static void note_launch(sb_uninitialized *check, bool faulted)
{
    sb_checker *checker = check->checker;
    const sb_launch_info *info = checker->info;
    sb_launch_record launch = {sb_intern(checker->strings, info->kernel),
                               sb_intern_place(checker->strings, info->place), info->number, faulted};
    const sb_allocation *given;
    for (size_t next = 0; (given = sb_next_argument(info->launch, &next));) {
        sb_content *content = sb_content_of(check->contents, given);
        if (!faulted && sb_content_is_empty(content) && !content->skipped.kernel &&
            content->given.kernel != launch.kernel)
            content->skipped = sb_find_skipped_store(checker, given);
        content->given = launch;
    }
    SB_EACH (item, check->written) {
        sb_content *content = *item;
        if (content->store && content->undefined && !content->is_scattered)
            content->is_scattered = sb_flow_scatters(&checker->arena, content->store);
        if (content->store)
            content->is_filled_as_told =
                sb_has_parameter(info->launch, (content->size - content->undefined) / content->element_size);
        bool is_new_writer = content->writer.kernel != launch.kernel || content->writer.index_fault;
        content->writer = launch;
        if (content->undefined && is_new_writer)
            note_odd_index(checker, &content->writer);
        content->store = NULL;
        sb_content_tidy(content);
    }
}

static void conclude(void *self, const sb_outcome *outcome)
{
    sb_uninitialized *check = self;
    sb_checker *checker = check->checker;
    const sb_barriers *barriers = sb_check_state(checker, &sb_barrier_check);
    const char *aside = NULL;
    if (barriers->partial.count)
        aside = sb_arena_format(&checker->arena,
                                " Some threads exit before the barrier at %s, and so never store their part.",
                                sb_name_place(sb_place_of_step(checker->info, barriers->partial.items->step)).text);
    settle_explained(check, aside);
    report_uses(check);
    note_launch(check, checker->faulted || checker->may_lack_threads || outcome->error.status != SB_SUCCESS);
}

static void notify(void *self, const sb_host_event *event)
{
    sb_uninitialized *check = self;
    if (event->kind == SB_HOST_UNOBSERVED_WRITE && check->checker && check->checker->info)
        settle_explained(check, NULL);
}

const sb_check sb_uninitialized_check = {sizeof(sb_uninitialized), .notify = notify, .begin = begin,
                                         .conclude = conclude};
