#include "engine/world.h"

#include "base/arena.h"

#include <stdlib.h>
#include <string.h>

struct sb_copy {
    uint8_t *bytes;
    size_t size;
    uint64_t serial;
};

uint8_t *sb_world_copy(const sb_world *world, const sb_allocation *allocation)
{
    if (allocation->index >= world->capacity)
        return NULL;
    const struct sb_copy *copy = &world->copies[allocation->index];
    return copy->serial == allocation->serial ? copy->bytes : NULL;
}

const uint8_t *sb_world_read(const sb_world *world, const sb_allocation *allocation)
{
    for (; world; world = world->parent) {
        const uint8_t *bytes = sb_world_copy(world, allocation);
        if (bytes)
            return bytes;
    }
    return allocation->bytes;
}

static void release(struct sb_copy *copy)
{
    sb_memory_release(copy->bytes, copy->size);
    *copy = (struct sb_copy){0};
}

static struct sb_copy *vacate(sb_world *world, uint32_t index)
{
    if (index >= world->capacity) {
        uint32_t capacity = 2 * index + 8;
        world->copies = sb_need(reallocarray(world->copies, capacity, sizeof *world->copies));
        memset(world->copies + world->capacity, 0, (capacity - world->capacity) * sizeof *world->copies);
        world->capacity = capacity;
    }
    release(&world->copies[index]);
    return &world->copies[index];
}

void sb_world_absorb(sb_world *world, sb_world *from)
{
    for (uint32_t i = 0; i < from->capacity; i++)
        if (from->copies[i].bytes) {
            *vacate(world, i) = from->copies[i];
            from->copies[i] = (struct sb_copy){0};
        }
}

uint8_t *sb_world_write(sb_world *world, const sb_allocation *allocation)
{
    uint8_t *bytes = sb_world_copy(world, allocation);
    if (bytes)
        return bytes;
    struct sb_copy *copy = vacate(world, allocation->index);
    *copy = (struct sb_copy){sb_need(sb_memory_obtain(allocation->size)), allocation->size, allocation->serial};
    return memcpy(copy->bytes, sb_world_read(world->parent, allocation), allocation->size);
}

void sb_world_drop(sb_world *world, const sb_allocation *allocation)
{
    if (allocation->index < world->capacity)
        release(&world->copies[allocation->index]);
}

void sb_world_clear(sb_world *world)
{
    for (uint32_t i = 0; i < world->capacity; i++)
        release(&world->copies[i]);
    free(world->copies);
    *world = (sb_world){.parent = world->parent};
}
