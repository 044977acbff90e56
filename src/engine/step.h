// A kernel as the engine runs it, and as observers see it: steps, each with one result, over slots of 32 lanes.
#pragma once

#include "ptx/ir.h"
#include "semantics/semantics.h"

enum { SB_LANES = 32, SB_SLOT_BYTES = 128 };

typedef uint32_t sb_lanes; // a bit for each lane

#define SB_ALL_LANES(lane) for (unsigned lane = 0; (lane) < SB_LANES; (lane)++)
#define SB_EACH_LANE(lane, lanes)                                                                                      \
    for (sb_lanes rest_ = (lanes), lane = 0; rest_ && ((lane) = (sb_lanes)__builtin_ctz(rest_), 1); rest_ &= rest_ - 1)

typedef enum sb_width {
    SB_WIDTH_NONE,
    SB_WIDTH_PREDICATE, // one sb_lanes
    SB_WIDTH_32,        // narrower values too, whose upper bits mean nothing
    SB_WIDTH_64,        // takes two slots' room
} sb_width;

// Where a warp keeps an operand. Slots are reused: a step that writes one ends the life of what was there.
typedef struct sb_slot {
    uint32_t index; // below the program's slot_count
    sb_width width : 8;
    sb_type type : 8;
    bool is_literal; // a number written in the code
} sb_slot;

typedef struct sb_step sb_step;
typedef struct sb_warp sb_warp;

typedef void sb_handler(void *result, const void *a, const void *b, const void *c, const sb_step *step, sb_warp *warp);

// An instruction becomes one step or several: one for each result, each element of a vector access, and each move
// that a call needs. ld, st, atom and red have their address as sources[0], then their operands. Arguments of calls
// pass through local memory, in steps whose form keeps the space .param.
struct sb_step {
    sb_handler *run;
    sb_slot result, sources[SB_MOST_SOURCES];
    bool merges;     // other lanes' values in the result's slot are live, so a diverged warp must keep them
    bool accesses;   // ld, st, atom or red: observers get an sb_access, not the step
    bool is_rounded; // its address was rounded down to its size, and its last source is the address before that
    uint8_t part;    // which result of the instruction, or which element of the vector
    uint8_t source_count;
    uint8_t alignment;     // that the address must have: a vector's first element answers for all of it
    sb_modifier space : 8; // where the address points; SB_MOD_NONE for generic
    sb_form form;
    int64_t offset; // added to the address
    uint32_t index; // below the program's step_count
    sb_evaluator *evaluate;
    const sb_instruction *instruction; // what it came from, for its location
    const sb_function *function;
    const sb_variable *variable; // the shared or local variable that the address derives from, where that is plain
};

// Where a shared or local variable lies in its space. A local's offset counts from its function's frame.
typedef struct sb_placement {
    const sb_variable *variable;
    uint64_t offset;
} sb_placement;

typedef struct sb_dimensions {
    uint32_t x, y, z;
} sb_dimensions;

static inline uint64_t sb_volume(sb_dimensions size)
{
    return (uint64_t)size.x * size.y * size.z;
}

// `axis` is 0 for x.
static inline uint32_t sb_along(sb_dimensions size, uint64_t axis)
{
    return axis == 0 ? size.x : axis == 1 ? size.y : size.z;
}

// The coordinates of number `index` in `size`, x fastest.
static inline sb_dimensions sb_coordinates(uint64_t index, sb_dimensions size)
{
    return (sb_dimensions){(uint32_t)(index % size.x), (uint32_t)(index / size.x % size.y),
                           (uint32_t)(index / size.x / size.y)};
}

// What observers may read of a warp.
struct sb_warp {
    uint8_t *slots;
    sb_lanes active;         // the lanes that execute the current step
    sb_lanes alive;          // those that exist and have not exited
    uint32_t index;          // in its block: lane n is thread 32 * index + n
    uint32_t resident;       // small, and unique among the warps now running: for side tables
    uint64_t block;          // its block's number, x fastest
    uint32_t block_resident; // likewise, among the blocks now running
};

// There must be one.
static inline unsigned sb_first_lane(sb_lanes lanes)
{
    return (unsigned)__builtin_ctz(lanes);
}

static inline unsigned sb_last_lane(sb_lanes lanes)
{
    return SB_LANES - 1 - (unsigned)__builtin_clz(lanes);
}

// A lane's thread, counted within its block.
static inline uint32_t sb_thread_of(const sb_warp *warp, unsigned lane)
{
    return warp->index * SB_LANES + lane;
}

static inline uint64_t sb_lane_value(const void *values, sb_width width, unsigned lane)
{
    if (width == SB_WIDTH_PREDICATE)
        return *(const sb_lanes *)values >> lane & 1;
    return width == SB_WIDTH_64 ? ((const uint64_t *)values)[lane] : ((const uint32_t *)values)[lane];
}

static inline void sb_set_lane_value(void *values, sb_width width, unsigned lane, uint64_t value)
{
    if (width == SB_WIDTH_PREDICATE)
        *(sb_lanes *)values = (*(sb_lanes *)values & ~(1U << lane)) | (sb_lanes)(value & 1) << lane;
    else if (width == SB_WIDTH_64)
        ((uint64_t *)values)[lane] = value;
    else
        ((uint32_t *)values)[lane] = (uint32_t)value;
}

static inline void *sb_slot_values(const sb_warp *warp, sb_slot slot)
{
    return warp->slots + (size_t)slot.index * SB_SLOT_BYTES;
}

static inline uint64_t sb_slot_value(const sb_warp *warp, sb_slot slot, unsigned lane)
{
    return sb_lane_value(sb_slot_values(warp, slot), slot.width, lane);
}

// All 32 lanes of a slot, zero-extended.
static inline void sb_read_lanes(uint64_t *restrict to, const sb_warp *warp, sb_slot slot)
{
    const void *values = sb_slot_values(warp, slot);
    if (slot.width == SB_WIDTH_64)
        SB_ALL_LANES (lane)
            to[lane] = ((const uint64_t *)values)[lane];
    else if (slot.width == SB_WIDTH_32)
        SB_ALL_LANES (lane)
            to[lane] = ((const uint32_t *)values)[lane];
    else
        SB_ALL_LANES (lane)
            to[lane] = sb_lane_value(values, slot.width, lane);
}
