#include "analysis/faults/launches/reach.h"

#include "analysis/common/flow.h"

enum {
    AXES = 3,
    GROWTH = 4,             // of the distance from one probe to the next
    SAMPLED_BLOCKS = 32,    // missing blocks whose elements are recorded
    SEARCHED_BLOCKS = 4096, // missing blocks that are searched for one that stores
    LARGEST_HALO = 8,       // elements
    LARGEST_OFFSET = 16,    // the largest offset parameter expected in the first piece of a job
    MOST_WORDS = 256,       // parameter words that are tried as offsets
};

// A row of blocks that leads out of the launch along one axis.
typedef struct ray {
    unsigned axis;
    bool lacks_threads; // the blocks stay where they are, and their threads' indices move out
    uint32_t block[AXES];
    uint32_t first; // the distance at which the work begins, beyond a border that holds the whole launch
} ray;

typedef struct search {
    sb_probe *probe;
    uint64_t leading_blocks;
    uint32_t grid[AXES], block[AXES];
    sb_indexing indexing;
    bool has_given_up; // a block waits for others, or runs too long
    sb_shortage shortages[AXES];
    ray rays[AXES];
    uint32_t last[AXES]; // the furthest block on the ray that has work
    sb_shortage *found;
} search;

typedef enum response {
    IDLE,             // the kernel's tests turn every thread away
    INVALID_ACCESSES, // they let threads through, but only to go out of bounds
    REPEATS,          // they let threads through to work that is already done
    WORKS,            // they let threads through to work that nothing else does
} response;

static sb_dimensions dimensions_of(const uint32_t along[AXES])
{
    return (sb_dimensions){along[0], along[1], along[2]};
}

// Runs the block at `distance` outside the launch, from 0.
static sb_result_code run_at(search *state, const ray *way, uint32_t distance)
{
    ray at = *way;
    uint32_t shift[AXES] = {0};
    if (way->lacks_threads)
        shift[way->axis] = (distance + 1) * state->block[way->axis];
    else
        at.block[way->axis] = state->grid[way->axis] + distance;
    sb_result_code status = sb_probe_run(state->probe, dimensions_of(at.block), dimensions_of(shift));
    state->has_given_up |= status == SB_INTERRUPTED;
    return status;
}

// What a thread of the latest probe would add to the job, or NULL.
static const sb_missed *missed_by(const search *state, uint32_t thread, bool writes)
{
    const sb_probed_thread *probed = &state->probe->threads[thread];
    const sb_missed *missed = writes ? &probed->store : &probed->load;
    return missed->step && (writes || !probed->repeats) ? missed : NULL;
}

static response respond(search *state, const ray *way, uint32_t distance, bool writes)
{
    if (state->has_given_up || run_at(state, way, distance))
        return INVALID_ACCESSES;
    bool passes = false, stays_inside = false, misses = false;
    for (uint32_t i = 0; i < state->probe->thread_count; i++) {
        const sb_probed_thread *thread = &state->probe->threads[i];
        passes |= thread->passes;
        stays_inside |= thread->passes && !thread->invalid_accesses;
        misses |= missed_by(state, i, writes) != NULL;
    }
    return !passes ? IDLE : !stays_inside ? INVALID_ACCESSES : misses ? WORKS : REPEATS;
}

// Runs the first block outside the launch, and returns whether it has work. Its loads of new elements are taken as the
// guarded steps, or its stores if it has no such loads. Loads are the better sign: a reduction stores its result
// whatever the guard says, and any store may depend on the data.
static bool begin_ray(search *state, const ray *way, bool *writes)
{
    sb_probe *probe = state->probe;
    run_at(state, way, way->first);
    uint32_t readers = 0, writers = 0;
    for (uint32_t i = 0; i < probe->thread_count; i++) {
        readers += missed_by(state, i, false) != NULL;
        writers += missed_by(state, i, true) != NULL;
    }
    if (!readers && !writers)
        return false;
    *writes = 2 * writers >= readers;
    probe->guarded = SB_NEW(&probe->checker->arena, bool, probe->launch.program->step_count);
    for (uint32_t i = 0; i < probe->thread_count; i++) {
        const sb_missed *missed = missed_by(state, i, !readers);
        if (missed)
            probe->guarded[missed->step->index] = true;
    }
    return true;
}

// Finds the last block with work. Returns false if no guard stops the threads before they leave their arrays: then the
// launch's shape is all that defines the amount of work.
static bool find_end(search *state, const ray *way, bool writes, uint32_t *last)
{
    uint64_t most = INT32_MAX / state->block[way->axis], start = way->lacks_threads ? 1 : state->grid[way->axis];
    uint32_t works = way->first, rests = 0, distance = works + 1;
    for (;; distance *= GROWTH) {
        if (start + (uint64_t)distance * GROWTH >= most)
            return false;
        response found = respond(state, way, distance, writes);
        if (!rests)
            *(found == WORKS ? &works : &rests) = distance;
        if (found == IDLE)
            break;
        // A guard that is off by one lets a single block go out of bounds.
        if (found == INVALID_ACCESSES && respond(state, way, distance + 1, writes) != IDLE)
            return false;
    }
    while (rests - works > 1) {
        uint32_t middle = works + (rests - works) / 2;
        *(respond(state, way, middle, writes) == WORKS ? &works : &rests) = middle;
    }
    *last = works;
    return !state->has_given_up;
}

// Adds the latest probe's missed elements to the sample. Returns how many threads along the axis it takes to do them.
static uint32_t collect(search *state, const ray *way, sb_shortage *shortage)
{
    uint32_t extent = 0;
    sb_dimensions shift = state->probe->launch.thread_shift;
    for (uint32_t i = 0; i < state->probe->thread_count; i++) {
        const sb_missed *missed = missed_by(state, i, shortage->writes);
        if (!missed)
            continue;
        sb_dimensions thread = sb_coordinates(i, state->probe->launch.block);
        extent = sb_along(thread, way->axis) >= extent ? sb_along(thread, way->axis) + 1 : extent;
        if (!shortage->example.step) {
            shortage->example = *missed;
            shortage->thread = (sb_dimensions){thread.x + shift.x, thread.y + shift.y, thread.z + shift.z};
            shortage->block = state->probe->launch.block_shift;
        }
        if (missed->allocation == shortage->example.allocation)
            SB_PUSH(&state->probe->checker->arena, shortage->offsets, missed->offset);
    }
    return extent;
}

static bool has_effect(const search *state, const ray *way)
{
    // Missing threads may contribute through shared memory alone, since an existing thread stores the block's result.
    return state->probe->writes_global || (way->lacks_threads && state->probe->writes_shared);
}

// If stores depend on the data and are rare, no block on the ray may make one, so other missing blocks are tried.
static bool has_effect_beside(search *state, ray way, uint32_t last)
{
    sb_dimensions missing = {way.axis == 0 ? last + 1 : state->grid[0], way.axis == 1 ? last + 1 : state->grid[1],
                             way.axis == 2 ? last + 1 : state->grid[2]};
    uint64_t count = sb_volume(missing), tries = count < SEARCHED_BLOCKS ? count : SEARCHED_BLOCKS;
    for (uint64_t i = 0; i < tries && !state->has_given_up; i++) {
        sb_dimensions at = sb_coordinates(count / tries * i + count % tries * i / tries, missing);
        for (unsigned axis = 0; axis < AXES; axis++)
            way.block[axis] = axis == way.axis ? 0 : sb_along(at, axis);
        if (!run_at(state, &way, sb_along(at, way.axis)) && has_effect(state, &way))
            return true;
    }
    return false;
}

// Samples the missing blocks, the first and the last among them. Returns whether any would change a result.
static bool sample(search *state, const ray *way, uint32_t last, sb_shortage *shortage)
{
    unsigned axis = way->axis;
    bool matters = false;
    uint32_t intervals = last < SAMPLED_BLOCKS ? last : SAMPLED_BLOCKS, extent = 0;
    for (uint32_t i = 0; i <= intervals; i++) {
        run_at(state, way, i ? (uint32_t)((uint64_t)last * i / intervals) : 0);
        extent = collect(state, way, shortage);
        matters |= has_effect(state, way);
    }
    if (!shortage->example.step || !(matters || has_effect_beside(state, *way, last)))
        return false;
    shortage->launched = (uint64_t)(way->lacks_threads ? 1 : state->grid[axis]) * state->block[axis];
    shortage->lacking = (uint64_t)last * state->block[axis] + extent;
    shortage->needed =
        way->lacks_threads ? shortage->launched + shortage->lacking : (uint64_t)state->grid[axis] + last + 1;
    return true;
}

// Whether enough blocks were checked to tell new work from repeated work. A block just outside the launch can only
// repeat the first two rows of blocks, so in a sampled launch those suffice.
static bool is_comparable(const search *state, const ray *way)
{
    uint64_t blocks = sb_volume(state->probe->launch.grid), row = 1;
    if (state->leading_blocks == blocks)
        return true;
    for (unsigned axis = 0; axis <= way->axis; axis++)
        row *= state->grid[axis];
    return !way->block[0] && !way->block[1] && !way->block[2] && state->leading_blocks >= 2 * (row < blocks ? row : 1);
}

// A launch that does nothing may lie wholly in a stencil's border, as one with no extent in y does.
static bool find_beginning(search *state, ray *way, bool *writes)
{
    uint32_t most = state->probe->coverage->was_idle ? LARGEST_HALO / state->block[way->axis] : 0;
    for (way->first = 0; way->first <= most; way->first++)
        if (begin_ray(state, way, writes))
            return true;
    return false;
}

// Borders and triangles leave some rows of blocks idle, so several rays are tried.
static bool search_axis(search *state, unsigned axis, bool lacks_threads)
{
    ray way = {axis, lacks_threads}, previous = {AXES};
    for (unsigned turn = 0; turn < 4 && !state->has_given_up; turn++, previous = way) {
        for (unsigned other = 0; other < AXES; other++) {
            // An idle launch may lack a second axis too, so the ray is moved out of the launch along it.
            const uint32_t count = state->grid[other],
                           second = state->probe->coverage->was_idle ? count == 1 : count > 1;
            const uint32_t places[] = {0, second, count / 2, count - 1};
            way.block[other] = other == axis ? 0 : places[turn];
        }
        sb_shortage shortage = {axis, lacks_threads};
        if ((turn && !memcmp(way.block, previous.block, sizeof way.block)) || !is_comparable(state, &way) ||
            !find_beginning(state, &way, &shortage.writes))
            continue;
        if (!find_end(state, &way, shortage.writes, &state->last[axis]) ||
            !sample(state, &way, state->last[axis], &shortage))
            return false;
        state->rays[axis] = way;
        shortage.guarded = state->probe->guarded;
        state->shortages[axis] = shortage;
        return true;
    }
    return false;
}

// The offsets of an array's first byte and its end.
typedef struct bounds {
    uint64_t start, end;
    uint32_t element_size;
} bounds;

static bounds bounds_of(const sb_launch_info *info, const sb_missed *missed)
{
    const sb_allocation *allocation = missed->allocation;
    const sb_array_view *array = sb_array_at(info, allocation, allocation->address + missed->offset);
    bounds found = {0, allocation->size, array && array->element_size ? array->element_size : missed->size};
    if (!array || array->address - allocation->address > missed->offset)
        return found;
    found.start = array->address - allocation->address;
    if (array->dimensions)
        found.end = found.start + found.element_size;
    for (unsigned d = 0; d < array->dimensions; d++)
        *(array->strides[d] < 0 ? &found.start : &found.end) += (uint64_t)((array->shape[d] - 1) * array->strides[d]);
    return found;
}

// Whether the block at the far corner of the kernel's work gets to the array's last element.
static bool work_ends_with_array(search *state, const sb_shortage *shortage, bounds array)
{
    uint32_t block[AXES], shift[AXES] = {0};
    for (unsigned axis = 0; axis < AXES; axis++) {
        block[axis] = state->grid[axis] - 1;
        if (state->shortages[axis].needed && state->rays[axis].lacks_threads)
            shift[axis] = (state->last[axis] + 1) * state->block[axis];
        else if (state->shortages[axis].needed)
            block[axis] += state->last[axis] + 1;
    }
    sb_probe_run(state->probe, dimensions_of(block), dimensions_of(shift));
    for (uint32_t i = 0; i < state->probe->thread_count; i++) {
        const sb_missed *missed = missed_by(state, i, shortage->writes);
        if (missed && missed->allocation == shortage->example.allocation &&
            missed->offset + array.element_size >= array.end)
            return true;
    }
    return false;
}

// A launch on a region well inside an array falls short on every side, by whole blocks.
static bool is_short_all_round(const search *state)
{
    for (unsigned axis = 0; axis < AXES; axis++)
        if (state->grid[axis] * state->block[axis] > 1 && state->shortages[axis].lacking < state->block[axis])
            return false;
    return true;
}

// Whether the launch lacks one index only because the guard is `i <= n` and the launch was sized for n.
static bool is_one_too_loose(const search *state, const sb_shortage *shortage)
{
    const sb_launch *launch = &state->probe->launch;
    return shortage->lacking == 1 && !sb_has_parameter(launch, shortage->launched + 1) &&
           !sb_has_parameter(launch, shortage->launched + 2);
}

// Whether the launch's shape defines the work on purpose, and the guard only keeps accesses within the array.
static bool is_deliberate(search *state, const sb_shortage *shortage)
{
    bounds array = bounds_of(state->probe->checker->info, &shortage->example);
    const sb_visit *done = sb_latest_visit(state->probe->coverage, shortage->example.allocation);
    uint64_t margin = done->start > array.start ? done->start - array.start : 0;
    if (margin < array.element_size)
        return is_one_too_loose(state, shortage) && !work_ends_with_array(state, shortage, array);
    if (margin == array.end - done->end)
        return true;
    return margin > (uint64_t)LARGEST_HALO * array.element_size && is_short_all_round(state) &&
           work_ends_with_array(state, shortage, array);
}

// Adds 1 to each small word of the parameters in turn, and sees whether the first missed element moves.
static bool is_offset(search *state, const sb_shortage *shortage)
{
    sb_probe *probe = state->probe;
    size_t size = probe->launch.program->parameter_size;
    uint32_t *words = SB_NEW(&probe->checker->arena, uint32_t, size / sizeof *words + 1);
    if (size)
        memcpy(words, probe->launch.parameters, size);
    probe->launch.parameters = words;
    const ray *way = &state->rays[shortage->axis];
    for (size_t at = 0; at < size / sizeof *words && at < MOST_WORDS && !state->has_given_up; at++) {
        if (words[at] > LARGEST_OFFSET)
            continue;
        sb_shortage moved = {.writes = shortage->writes};
        words[at]++;
        run_at(state, way, way->first);
        words[at]--;
        collect(state, way, &moved);
        if (moved.example.allocation == shortage->example.allocation &&
            moved.example.offset != shortage->example.offset)
            return true;
    }
    return false;
}

static sb_odd_index find_odd_index(search *state, const sb_shortage *shortage)
{
    const ray *way = &state->rays[shortage->axis];
    bool stores_more = false;
    state->probe->guarded = shortage->guarded;
    run_at(state, way, way->first);
    for (uint32_t i = 0; i < state->probe->thread_count; i++)
        stores_more |= missed_by(state, i, true) != NULL;
    return sb_find_odd_index(state->probe, &state->indexing, shortage->axis, dimensions_of(way->block), stores_more);
}

static void search_all(void *context)
{
    search *state = context;
    const sb_indexing *indexing = &state->indexing;
    for (unsigned axis = 0; axis < AXES; axis++) {
        bool lacks_blocks = indexing->reads_block[axis] && search_axis(state, axis, false);
        // Where the block's index is scaled by its size, further threads only repeat the next block.
        if (!lacks_blocks && indexing->reads_thread[axis] && !indexing->scales_block[axis])
            search_axis(state, axis, true);
    }
    for (unsigned axis = 0; axis < AXES && !state->found; axis++) {
        sb_shortage *shortage = &state->shortages[axis];
        if (!shortage->needed)
            continue;
        shortage->odd_index = find_odd_index(state, shortage);
        if (!shortage->odd_index.instruction && is_deliberate(state, shortage))
            continue;
        shortage->is_offset = is_offset(state, shortage);
        state->found = shortage;
    }
}

static void clear_overlay(void *context)
{
    sb_overlay_clear(&((search *)context)->probe->overlay);
}

bool sb_find_shortage(sb_probe *probe, uint64_t leading_blocks, sb_shortage *shortage)
{
    sb_dimensions grid = probe->launch.grid, block = probe->launch.block;
    search state = {probe,
                    leading_blocks,
                    {grid.x, grid.y, grid.z},
                    {block.x, block.y, block.z},
                    sb_flow_indexing(&probe->checker->arena, &probe->launch)};
    sb_finally(search_all, clear_overlay, &state);
    *shortage = state.found ? *state.found : (sb_shortage){0};
    return state.found;
}
