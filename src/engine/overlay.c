#include "engine/overlay.h"

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

struct sb_copy {
    uint8_t *bytes;
    size_t size;
    uint64_t serial;
    bool is_borrowed;
};

uint8_t *sb_overlay_copy(const sb_overlay *overlay, const sb_allocation *allocation)
{
    if (allocation->index >= overlay->capacity)
        return NULL;
    const struct sb_copy *copy = &overlay->copies[allocation->index];
    return copy->serial == allocation->serial ? copy->bytes : NULL;
}

const uint8_t *sb_overlay_read(const sb_overlay *overlay, const sb_allocation *allocation)
{
    for (; overlay; overlay = overlay->parent) {
        const uint8_t *bytes = sb_overlay_copy(overlay, allocation);
        if (bytes)
            return bytes;
    }
    return allocation->bytes;
}

static void release(struct sb_copy *copy)
{
    if (!copy->is_borrowed)
        sb_memory_release(copy->bytes, copy->size);
    *copy = (struct sb_copy){0};
}

static struct sb_copy *vacate(sb_overlay *overlay, uint32_t index)
{
    if (index >= overlay->capacity) {
        uint32_t capacity = 2 * index + 8;
        overlay->copies = sb_need(reallocarray(overlay->copies, capacity, sizeof *overlay->copies));
        memset(overlay->copies + overlay->capacity, 0, (capacity - overlay->capacity) * sizeof *overlay->copies);
        overlay->capacity = capacity;
    }
    release(&overlay->copies[index]);
    return &overlay->copies[index];
}

void sb_overlay_absorb(sb_overlay *overlay, sb_overlay *from)
{
    for (uint32_t i = 0; i < from->capacity; i++)
        if (from->copies[i].bytes) {
            *vacate(overlay, i) = from->copies[i];
            from->copies[i] = (struct sb_copy){0};
        }
}

uint8_t *sb_overlay_write(sb_overlay *overlay, const sb_allocation *allocation)
{
    uint8_t *bytes = sb_overlay_copy(overlay, allocation);
    if (bytes)
        return bytes;
    struct sb_copy *copy = vacate(overlay, allocation->index);
    *copy = (struct sb_copy){sb_need(sb_memory_obtain(allocation->size)), allocation->size, allocation->serial};
    return memcpy(copy->bytes, sb_overlay_read(overlay->parent, allocation), allocation->size);
}

void sb_overlay_borrow(sb_overlay *overlay, const sb_allocation *allocation, uint8_t *bytes)
{
    *vacate(overlay, allocation->index) = (struct sb_copy){bytes, allocation->size, allocation->serial, true};
}

void sb_overlay_drop(sb_overlay *overlay, const sb_allocation *allocation)
{
    if (allocation->index < overlay->capacity)
        release(&overlay->copies[allocation->index]);
}

void sb_overlay_clear(sb_overlay *overlay)
{
    for (uint32_t i = 0; i < overlay->capacity; i++)
        release(&overlay->copies[i]);
    free(overlay->copies);
    *overlay = (sb_overlay){.parent = overlay->parent};
}
