// Another version of device memory, for snapshots and replays. It copies an allocation from its parent when it is
// first written, and until then shows the parent's.
#pragma once

#include "engine/memory.h"

// All zeros is an overlay that shows the real memory.
typedef struct sb_overlay {
    const struct sb_overlay *parent; // NULL for the real memory
    struct sb_copy *copies;          // by allocation index
    uint32_t capacity;
} sb_overlay;

// `overlay` may be NULL, for the real memory.
const uint8_t *sb_overlay_read(const sb_overlay *overlay, const sb_allocation *allocation);

// The overlay's own copy, made if need be. Raises.
uint8_t *sb_overlay_write(sb_overlay *overlay, const sb_allocation *allocation);

// The overlay's own copy, or NULL.
uint8_t *sb_overlay_copy(const sb_overlay *overlay, const sb_allocation *allocation);

// Makes `bytes` the overlay's copy. They stay the caller's to free. Raises.
void sb_overlay_borrow(sb_overlay *overlay, const sb_allocation *allocation, uint8_t *bytes);

// Moves all of `from`'s copies into `overlay`, in place of its own. Raises.
void sb_overlay_absorb(sb_overlay *overlay, sb_overlay *from);

// Gives up one copy, or all of them.
void sb_overlay_drop(sb_overlay *overlay, const sb_allocation *allocation);
void sb_overlay_clear(sb_overlay *overlay);
