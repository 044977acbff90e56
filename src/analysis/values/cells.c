#include "analysis/values/cells.h"

#include <stdlib.h>

enum { GRANULE = 4, PAGE_CELLS = 256, PAGE_BYTES = GRANULE * PAGE_CELLS };

static const sb_tag inherited = UINT32_MAX - 1; // in a fork's page, a cell that the fork has not written

// The cells of one memory, in pages that exist once something has been put in them.
typedef struct space {
    uint8_t **pages;
    size_t page_count;
    uint64_t serial; // of its allocation
    bool has_halves;
    const struct space *original; // for a fork's global memory
} space;

typedef struct warp_cells {
    sb_cell_row *rows; // by slot; the second slot of a 64-bit value stands for its high half
    space local;
} warp_cells;

struct sb_cells {
    size_t size;
    const sb_cells *original; // of a fork
    space *globals;           // by allocation index
    size_t global_count;
    sb_arena arena; // for the launch
    uint32_t slot_count, shared_size, local_size;
    SB_LIST(warp_cells) warps;
    SB_LIST(space) shared;
};

// The cells of 16-bit values, one for every two bytes, follow all the others.
static inline size_t position_of(size_t memory_size, size_t offset, size_t size)
{
    return size == 2 ? sb_align_up(memory_size, PAGE_BYTES) + 2 * offset : offset;
}

static void empty(space *memory)
{
    for (size_t i = 0; i < memory->page_count; i++)
        free(memory->pages[i]);
    free(memory->pages);
    *memory = (space){0};
}

static inline uint8_t *find_own(const sb_cells *cells, const space *memory, size_t offset)
{
    uint8_t *page = offset / PAGE_BYTES < memory->page_count ? memory->pages[offset / PAGE_BYTES] : NULL;
    return page ? page + offset % PAGE_BYTES / GRANULE * cells->size : NULL;
}

static inline uint8_t *find(const sb_cells *cells, const space *memory, size_t offset)
{
    uint8_t *cell = find_own(cells, memory, offset);
    return memory->original && (!cell || *(sb_tag *)cell == inherited) ? find_own(cells, memory->original, offset)
                                                                       : cell;
}

static inline bool is_full(const uint8_t *cell)
{
    return cell && *(const sb_tag *)cell;
}

static inline void copy_cell(const sb_cells *cells, uint8_t *to, const uint8_t *from)
{
    for (size_t at = 0; at < cells->size; at += 8)
        memmove(to + at, from + at, 8);
}

static void open_space(space *memory, size_t page_count)
{
    if (!memory->pages && page_count) {
        memory->pages = sb_need(calloc(page_count, sizeof *memory->pages));
        memory->page_count = page_count;
    }
}

static void inherit(const sb_cells *cells, uint8_t *cell, const uint8_t *original)
{
    if (is_full(original))
        copy_cell(cells, cell, original);
    else
        *(sb_tag *)cell = 0;
}

static uint8_t *make(const sb_cells *cells, space *memory, size_t memory_size, size_t offset)
{
    open_space(memory, position_of(memory_size, memory_size, 2) / PAGE_BYTES + 1);
    memory->has_halves |= offset >= position_of(memory_size, 0, 2);
    uint8_t **page = &memory->pages[offset / PAGE_BYTES];
    if (!*page) {
        *page = sb_need(calloc(PAGE_CELLS, cells->size));
        for (size_t i = 0; memory->original && i < PAGE_CELLS; i++)
            *(sb_tag *)(*page + i * cells->size) = inherited;
    }
    uint8_t *cell = find_own(cells, memory, offset);
    if (memory->original && *(sb_tag *)cell == inherited)
        inherit(cells, cell, find_own(cells, memory->original, offset));
    return cell;
}

sb_cells *sb_cells_new(size_t size)
{
    sb_cells *cells = sb_need(calloc(1, sizeof *cells));
    cells->size = size;
    return cells;
}

static void end_launch(sb_cells *cells)
{
    SB_EACH (warp, cells->warps)
        empty(&warp->local);
    SB_EACH (memory, cells->shared)
        empty(memory);
    sb_arena_free(&cells->arena);
    memset(&cells->warps, 0, sizeof cells->warps);
    memset(&cells->shared, 0, sizeof cells->shared);
}

void sb_cells_forget_all(sb_cells *cells)
{
    for (size_t i = 0; i < cells->global_count; i++)
        empty(&cells->globals[i]);
}

void sb_cells_delete(sb_cells *cells)
{
    if (!cells)
        return;
    end_launch(cells);
    sb_cells_forget_all(cells);
    free(cells->globals);
    free(cells);
}

void sb_cells_shrink(sb_cells *cells, size_t size)
{
    for (space *memory = cells->globals; memory && memory < cells->globals + cells->global_count; memory++)
        for (size_t i = 0; i < memory->page_count; i++) {
            uint8_t *page = memory->pages[i];
            for (size_t cell = 0; page && cell < PAGE_CELLS; cell++)
                memmove(page + cell * size, page + cell * cells->size, size);
            uint8_t *smaller = page ? realloc(page, PAGE_CELLS * size) : NULL;
            memory->pages[i] = smaller ? smaller : page;
        }
    cells->size = size;
}

static void begin_block(void *owner, uint64_t block, uint32_t block_resident)
{
    (void)block;
    sb_cells *cells = *(sb_cells **)owner;
    while (cells->shared.count <= block_resident)
        SB_PUSH(&cells->arena, cells->shared, (space){0});
    empty(&cells->shared.items[block_resident]);
}

static void begin_warp(void *owner, const sb_warp *warp)
{
    sb_cells *cells = *(sb_cells **)owner;
    while (cells->warps.count <= warp->resident) {
        sb_cell_row *rows = SB_NEW(&cells->arena, sb_cell_row, cells->slot_count);
        SB_PUSH(&cells->arena, cells->warps, (warp_cells){rows});
    }
    warp_cells *own = &cells->warps.items[warp->resident];
    for (uint32_t i = 0; i < cells->slot_count; i++)
        own->rows[i].held = 0;
    empty(&own->local);
}

static inline sb_cell_row *row_of(sb_cells *cells, const sb_warp *warp, uint32_t index)
{
    return &cells->warps.items[warp->resident].rows[index];
}

sb_cell_row sb_cells_in(sb_cells *cells, const sb_warp *warp, sb_slot slot)
{
    return *row_of(cells, warp, slot.index);
}

// Sets which of `lanes` hold a cell.
static inline uint8_t *hold(sb_cells *cells, sb_cell_row *row, sb_lanes lanes, sb_lanes held)
{
    row->held = (row->held & ~lanes) | (held & lanes);
    if (!row->cells && (held & lanes))
        row->cells = sb_arena_alloc(&cells->arena, SB_LANES, cells->size);
    return row->cells;
}

uint8_t *sb_cells_out(sb_cells *cells, const sb_warp *warp, sb_slot slot, sb_lanes held)
{
    sb_cell_row *row = row_of(cells, warp, slot.index);
    if (slot.width == SB_WIDTH_64)
        row[1].held &= ~warp->active;
    return hold(cells, row, warp->active, held);
}

static void move_row(sb_cells *cells, sb_cell_row *to, const sb_cell_row *from, sb_lanes lanes)
{
    sb_lanes held = from->held & lanes;
    uint8_t *out = hold(cells, to, lanes, held);
    SB_EACH_LANE (lane, held)
        copy_cell(cells, out + lane * cells->size, from->cells + lane * cells->size);
}

static void move_slot(sb_cells *cells, const sb_warp *warp, sb_slot to, sb_slot from, sb_lanes lanes)
{
    static const sb_cell_row nothing;
    sb_cell_row *target = row_of(cells, warp, to.index), *source = row_of(cells, warp, from.index);
    move_row(cells, target, source, lanes);
    if (to.width == SB_WIDTH_64)
        move_row(cells, target + 1, from.width == SB_WIDTH_64 ? source + 1 : &nothing, lanes);
}

void sb_cells_step(sb_cells *cells, const sb_warp *warp, const sb_step *step)
{
    const sb_slot *in = step->sources;
    sb_op op = step->form.op;
    sb_lanes active = warp->active;
    if (step->result.width == SB_WIDTH_PREDICATE)
        return;
    if (op == SB_OP_MOV && step->form.vector == 2 && sb_type_bits(step->form.type) == 64) {
        sb_cell_row *result = row_of(cells, warp, step->result.index);
        for (unsigned half = 0; half < step->source_count; half++)
            move_row(cells, result + half, row_of(cells, warp, in[half].index + step->part), active);
    } else if (op == SB_OP_SELP) {
        sb_lanes first = *(const sb_lanes *)sb_slot_values(warp, in[2]);
        move_slot(cells, warp, step->result, in[0], active & first);
        move_slot(cells, warp, step->result, in[1], active & ~first);
    } else if ((op == SB_OP_MOV && step->source_count == 1 && !step->form.vector) || op == SB_OP_AND ||
               op == SB_OP_OR || op == SB_OP_XOR ||
               (op == SB_OP_CVT && sb_kind_of(step->form.type) < SB_KIND_FLOAT &&
                sb_kind_of(step->form.source_type) < SB_KIND_FLOAT)) {
        // Bit operations may only change a sign; the tag will tell.
        move_slot(cells, warp, step->result, in[0], active);
    } else {
        sb_cells_out(cells, warp, step->result, 0);
    }
}

static void shuffle(void *owner, const sb_warp *warp, const sb_collective *collective)
{
    sb_cells *cells = *(sb_cells **)owner;
    const sb_step *step = collective->step;
    if (step->result.width != SB_WIDTH_32)
        return;
    sb_cell_row from = sb_cells_in(cells, warp, step->sources[0]);
    sb_lanes held = 0;
    if (step->form.op == SB_OP_SHFL && from.held) {
        SB_EACH_LANE (lane, collective->lanes)
            held |= (sb_lanes)((from.held & collective->met) >> collective->source_lanes[lane] & 1) << lane;
    }
    uint8_t saved[SB_LANES * cells->size], *out = sb_cells_out(cells, warp, step->result, held);
    if (held)
        memcpy(saved, from.cells, sizeof saved);
    SB_EACH_LANE (lane, held)
        copy_cell(cells, out + lane * cells->size, saved + collective->source_lanes[lane] * cells->size);
}

static void on_invalid_access(void *owner, const sb_warp *warp, const sb_invalid_access *invalid_access)
{
    sb_warp one_lane = *warp;
    one_lane.active = 1U << invalid_access->lane;
    if (invalid_access->step->result.width)
        sb_cells_out(*(sb_cells **)owner, &one_lane, invalid_access->step->result, 0);
}

static void release_fork(void *owner)
{
    sb_cells_delete(*(sb_cells **)owner);
}

sb_observer sb_cells_observer(sb_cells *cells, const sb_launch *launch, void *owner)
{
    end_launch(cells);
    cells->slot_count = launch->program->slot_count;
    cells->shared_size = launch->program->shared_size + launch->dynamic_shared;
    cells->local_size = launch->program->local_size;
    return (sb_observer){owner,
                         .block_begin = begin_block,
                         .warp_begin = begin_warp,
                         .invalid_access = on_invalid_access,
                         .collective = shuffle,
                         .wants_steps = true,
                         .release = release_fork};
}

static const space *space_if_any(const sb_cells *cells, const sb_allocation *allocation)
{
    static const space nothing;
    if (allocation->index < cells->global_count && cells->globals[allocation->index].serial == allocation->serial)
        return &cells->globals[allocation->index];
    return cells->original ? space_if_any(cells->original, allocation) : &nothing;
}

static space *space_of(sb_cells *cells, const sb_allocation *allocation)
{
    if (allocation->index >= cells->global_count) {
        size_t count = 2 * (size_t)allocation->index + 8;
        cells->globals = sb_need(reallocarray(cells->globals, count, sizeof *cells->globals));
        memset(cells->globals + cells->global_count, 0, (count - cells->global_count) * sizeof *cells->globals);
        cells->global_count = count;
    }
    space *memory = &cells->globals[allocation->index];
    if (memory->serial == allocation->serial)
        return memory;
    empty(memory);
    if (cells->original) {
        memory->original = space_if_any(cells->original, allocation);
        memory->has_halves = memory->original->has_halves;
        open_space(memory, memory->original->page_count);
    }
    memory->serial = allocation->serial;
    return memory;
}

sb_cells *sb_cells_fork(const sb_cells *cells)
{
    sb_cells *fork = sb_cells_new(cells->size);
    fork->original = cells;
    return fork;
}

// The fork's pages replace the original's, which end up in the fork and are freed with it.
void sb_cells_merge(sb_cells *cells, sb_cells *fork, void (*adjust)(void *context, void *cell), void *context)
{
    for (uint32_t index = 0; index < fork->global_count; index++) {
        space *from = &fork->globals[index];
        space *to = from->pages ? space_of(cells, &(sb_allocation){.index = index, .serial = from->serial}) : from;
        open_space(to, from->page_count);
        to->has_halves |= from->has_halves;
        for (size_t i = 0; i < from->page_count; i++) {
            uint8_t *page = from->pages[i], *old = to->pages[i];
            if (!page)
                continue;
            for (size_t at = 0; at < PAGE_CELLS * cells->size; at += cells->size)
                if (*(sb_tag *)(page + at) == inherited)
                    inherit(cells, page + at, old ? old + at : NULL);
                else if (adjust && is_full(page + at))
                    adjust(context, page + at);
            to->pages[i] = page;
            from->pages[i] = old;
        }
    }
}

typedef struct target {
    space *memory;
    size_t size, lane_stride;
} target;

static target target_of(sb_cells *cells, const sb_warp *warp, const sb_access *access)
{
    if (access->space == SB_MOD_SHARED)
        return (target){&cells->shared.items[warp->block_resident], cells->shared_size};
    if (access->space == SB_MOD_LOCAL)
        return (target){&cells->warps.items[warp->resident].local, (size_t)cells->local_size * SB_LANES,
                        cells->local_size};
    return (target){space_of(cells, access->allocation), access->allocation->size};
}

// A cell to write. Without `create`, NULL if it is empty.
static inline uint8_t *reach(sb_cells *cells, const target *where, size_t offset, bool create)
{
    uint8_t *cell = find(cells, where->memory, offset);
    if (!create && !is_full(cell))
        return NULL;
    return cell && !where->memory->original ? cell : make(cells, where->memory, where->size, offset);
}

static void drop(sb_cells *cells, const target *where, size_t offset)
{
    sb_tag *tag = (sb_tag *)reach(cells, where, offset, false);
    if (tag)
        *tag = 0;
}

void *sb_cell_accessed(sb_cells *cells, const sb_warp *warp, const sb_access *access, unsigned lane, bool create)
{
    target where = target_of(cells, warp, access);
    size_t position = position_of(where.size, access->offsets[lane] + lane * where.lane_stride, access->size);
    return create ? reach(cells, &where, position, true) : find(cells, where.memory, position);
}

// A write ends the values of other sizes that it overlaps.
static void drop_overlapped(sb_cells *cells, const target *where, size_t offset, size_t size)
{
    for (size_t at = offset & ~(size_t)1; at < offset + size; at += 2) {
        if (size < GRANULE)
            drop(cells, where, at);
        if (size != 2)
            drop(cells, where, position_of(where->size, at, 2));
    }
}

static void load_lane(sb_cells *cells, sb_cell_row *to, unsigned lane, const uint8_t *cell)
{
    uint8_t *out = hold(cells, to, 1U << lane, is_full(cell) ? UINT32_MAX : 0);
    if (is_full(cell))
        copy_cell(cells, out + lane * cells->size, cell);
}

void sb_cells_access(sb_cells *cells, const sb_warp *warp, const sb_access *access)
{
    const sb_step *step = access->step;
    target where = target_of(cells, warp, access);
    sb_modifier operation = step->form.operation;
    bool carries =
        access->size > 1 && (access->kind != SB_ACCESS_ATOMIC || operation == SB_MOD_EXCH || operation == SB_MOD_CAS);
    sb_cell_row *value = row_of(cells, warp, step->sources[operation == SB_MOD_CAS ? 2 : 1].index),
                *result = row_of(cells, warp, step->result.index);
    if (step->result.width == SB_WIDTH_64 && access->size < 8)
        result[1].held &= ~access->lanes;
    uint8_t incoming[cells->size];
    for (size_t half = 0; half * GRANULE < access->size; half++) {
        sb_cell_row stored = carries && access->kind != SB_ACCESS_LOAD ? value[half] : (sb_cell_row){0};
        if (!where.memory->pages && !(stored.held & access->lanes)) {
            if (step->result.width)
                result[half].held &= ~access->lanes;
            continue;
        }
        SB_EACH_LANE (lane, access->lanes) {
            size_t offset = access->offsets[lane] + lane * where.lane_stride;
            size_t position = position_of(where.size, offset, access->size) + half * GRANULE;
            bool writes =
                access->kind != SB_ACCESS_LOAD &&
                (operation != SB_MOD_CAS || access->before[lane] == sb_slot_value(warp, step->sources[1], lane));
            bool has_cell = writes && stored.held >> lane & 1;
            uint8_t *cell = writes ? reach(cells, &where, position, has_cell) : find(cells, where.memory, position);
            if (writes && (access->size < GRANULE || where.memory->has_halves))
                drop_overlapped(cells, &where, offset, access->size);
            if (has_cell)
                copy_cell(cells, incoming, stored.cells + lane * cells->size);
            if (step->result.width)
                load_lane(cells, &result[half], lane, access->size > 1 ? cell : NULL);
            if (has_cell)
                copy_cell(cells, cell, incoming);
            else if (writes && cell)
                *(sb_tag *)cell = 0;
        }
    }
}

const void *sb_cell_at(const sb_cells *cells, const sb_allocation *allocation, size_t offset, size_t size)
{
    size_t position = position_of(allocation->size, offset, size);
    const uint8_t *cell = position % GRANULE ? NULL : find(cells, space_if_any(cells, allocation), position);
    return is_full(cell) ? cell : NULL;
}

bool sb_cells_any_in(const sb_cells *cells, const sb_allocation *allocation)
{
    return space_if_any(cells, allocation)->pages;
}

void sb_cells_copy(sb_cells *cells, const sb_allocation *to, size_t to_offset, const sb_allocation *from,
                   size_t from_offset, size_t size)
{
    bool has_source = from && sb_cells_any_in(cells, from);
    if (!has_source && !sb_cells_any_in(cells, to))
        return;
    target where = {space_of(cells, to), to->size};
    if (!has_source && size == to->size && !cells->original) {
        empty(where.memory);
        return;
    }
    size_t least = where.memory->has_halves || (has_source && space_if_any(cells, from)->has_halves) ? 2 : GRANULE;
    for (size_t grain = GRANULE; grain >= least; grain /= 2)
        for (size_t at = to_offset - to_offset % grain; at < to_offset + size; at += grain) {
            const uint8_t *source =
                has_source && at >= to_offset ? sb_cell_at(cells, from, from_offset + at - to_offset, grain) : NULL;
            uint8_t *cell = reach(cells, &where, position_of(to->size, at, grain), source);
            if (source)
                copy_cell(cells, cell, source);
            else if (cell)
                *(sb_tag *)cell = 0;
        }
}

size_t sb_cells_size(const sb_cells *cells)
{
    return cells->size;
}
