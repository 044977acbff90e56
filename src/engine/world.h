// Another version of device memory, for snapshots and replays. It copies an allocation from its parent when it is
// first written, and until then shows the parent's.
#pragma once

#include "engine/memory.h"

// All zeros is a world that shows the real memory.
typedef struct sb_world {
    const struct sb_world *parent; // NULL for the real memory
    struct sb_copy *copies;        // by allocation index
    uint32_t capacity;
} sb_world;

// `world` may be NULL, for the real memory.
const uint8_t *sb_world_read(const sb_world *world, const sb_allocation *allocation);

// The world's own copy, made if need be. Raises.
uint8_t *sb_world_write(sb_world *world, const sb_allocation *allocation);

// The world's own copy, or NULL.
uint8_t *sb_world_copy(const sb_world *world, const sb_allocation *allocation);

// Moves all of `from`'s copies into `world`, in place of its own. Raises.
void sb_world_absorb(sb_world *world, sb_world *from);

// Gives up one copy, or all of them.
void sb_world_drop(sb_world *world, const sb_allocation *allocation);
void sb_world_clear(sb_world *world);
