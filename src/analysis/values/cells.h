// Shadow memory for floating-point values. It carries a record, a cell, along with a value through moves, shuffles and
// every kind of memory, so that an observer need only say what arithmetic does to it. Functions here may raise.
//
// A cell goes with the low 32 bits of its value, so a double survives being moved in halves. It begins with a tag made
// from the whole value; a cell whose tag no longer fits was left behind by integer arithmetic on the bits.
#pragma once

#include "analysis/values/real.h"

#include "base/hash.h"
#include "engine/engine.h"

typedef uint32_t sb_tag; // 0 in an empty cell

static inline sb_tag sb_tag_of(uint64_t bits, sb_type type)
{
    bits = type == SB_TYPE_F64   ? bits
           : type == SB_TYPE_F32 ? ~(uint64_t)(uint32_t)bits
                                 : (uint64_t)type << 60 | (uint16_t)bits;
    return (sb_tag)(bits * SB_GOLDEN_RATIO >> 32) | 1;
}

typedef struct sb_cells sb_cells;

// `size` is a multiple of 8.
sb_cells *sb_cells_new(size_t size);
void sb_cells_delete(sb_cells *cells);

size_t sb_cells_size(const sb_cells *cells);

// Keeps only the first `size` bytes of each cell from now on. Not during a launch.
void sb_cells_shrink(sb_cells *cells, size_t size);

// Begins a launch; only global memory keeps its cells from the last one. The observer has every callback but `step` and
// `access`, and its `self` is `owner`, a struct whose first member is the sb_cells pointer.
sb_observer sb_cells_observer(sb_cells *cells, const sb_launch *launch, void *owner);

// The cells of a slot's lanes, one after another.
typedef struct sb_cell_row {
    uint8_t *cells;
    sb_lanes held; // the lanes that have one
} sb_cell_row;

sb_cell_row sb_cells_in(sb_cells *cells, const sb_warp *warp, sb_slot slot);

// Declares which of the active lanes of a result get a cell, and gives the row to write them in. It may be a source's.
uint8_t *sb_cells_out(sb_cells *cells, const sb_warp *warp, sb_slot slot, sb_lanes held);

// What any event does to cells that the observer has nothing to add to. An atomic's cell in memory is dropped, unless
// it is an exchange.
void sb_cells_step(sb_cells *cells, const sb_warp *warp, const sb_step *step);
void sb_cells_access(sb_cells *cells, const sb_warp *warp, const sb_access *access);

// The cell in memory that a lane accessed. Without `create` it may be NULL, and is only to be read.
void *sb_cell_accessed(sb_cells *cells, const sb_warp *warp, const sb_access *access, unsigned lane, bool create);

// The cell of the value of `size` bytes at an offset of an allocation, or NULL if there is none.
const void *sb_cell_at(const sb_cells *cells, const sb_allocation *allocation, size_t offset, size_t size);
bool sb_cells_any_in(const sb_cells *cells, const sb_allocation *allocation);

// A copy between allocations; or, if `from` is NULL, new contents that have no cells.
void sb_cells_copy(sb_cells *cells, const sb_allocation *to, size_t to_offset, const sb_allocation *from,
                   size_t from_offset, size_t size);

// A fork shows the global cells of its original until it writes them. The observer's `release` deletes it. A merge
// calls `adjust`, which may be NULL, on each cell that the fork has filled.
sb_cells *sb_cells_fork(const sb_cells *cells);
void sb_cells_merge(sb_cells *cells, sb_cells *fork, void (*adjust)(void *context, void *cell), void *context);

void sb_cells_forget_all(sb_cells *cells);
