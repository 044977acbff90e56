#include "engine/memory.h"

#include "base/bits.h"
#include "engine/addresses.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    ALIGNMENT = 512,       // as cudaMalloc gives
    GAP = 1 << 20,         // between device addresses, so that an overrun never lands in a neighbour
    HOST_GAP = 256,        // how far outside host-visible memory an address still counts as a near miss
    MAPPED_FROM = 1 << 16, // larger blocks come straight from the kernel, zeroed page by page as they are touched
    HUGE_FROM = 1 << 23,   // huge pages, since the rows that a block reads lie far apart
    FREED_KEPT = 4096,
};

typedef struct list {
    sb_allocation **items;
    size_t count, capacity;
} list;

struct sb_memory {
    list by_address, by_index, forgotten;
    sb_allocation *freed[FREED_KEPT]; // a ring
    uint64_t freed_count, serial, next_address;
    sb_heap heap;
};

static bool make_room(list *within, size_t count)
{
    if (count <= within->capacity)
        return true;
    sb_allocation **items = reallocarray(within->items, 2 * count, sizeof(sb_allocation *));
    if (items) {
        within->items = items;
        within->capacity = 2 * count;
    }
    return items;
}

// The position of the first allocation that starts above `address`.
static size_t position_after(const sb_memory *memory, uint64_t address)
{
    size_t low = 0, high = memory->by_address.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memory->by_address.items[middle]->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void forget(sb_memory *memory, sb_allocation *allocation)
{
    list *sorted = &memory->by_address;
    size_t after = position_after(memory, allocation->address);
    memmove(sorted->items + after - 1, sorted->items + after, (sorted->count - after) * sizeof(sb_allocation *));
    sorted->count--;
    memory->forgotten.items[memory->forgotten.count++] = allocation;
}

uint8_t *sb_memory_obtain(size_t size)
{
    if (size >= MAPPED_FROM) {
        void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (bytes != MAP_FAILED && size >= HUGE_FROM)
            madvise(bytes, size, MADV_HUGEPAGE);
        return bytes == MAP_FAILED ? NULL : bytes;
    }
    size = sb_align_up(size + 1, ALIGNMENT);
    void *bytes = aligned_alloc(ALIGNMENT, size);
    return bytes ? memset(bytes, 0, size) : NULL;
}

void sb_memory_release(uint8_t *bytes, size_t size)
{
    if (size < MAPPED_FROM)
        free(bytes);
    else if (bytes)
        munmap(bytes, size);
}

// Memory that the host shares gets fresh pages of its own, so that they can be protected and can tell if they have been
// touched. Some room follows it, so that an overrun does not land in a neighbour.
static size_t room_for(sb_memory_kind kind, size_t size)
{
    return kind < SB_MEMORY_MANAGED ? size : size + MAPPED_FROM;
}

static void release_contents(sb_allocation *allocation)
{
    if (allocation->kind != SB_MEMORY_REGISTERED)
        sb_memory_release(allocation->bytes, room_for(allocation->kind, allocation->size));
    allocation->bytes = NULL;
}

// Device addresses go up and are not reused until the range is spent; then the search starts again from the bottom.
static uint64_t next_device_address(sb_memory *memory, size_t size)
{
    uint64_t span = sb_align_up(size, ALIGNMENT) + GAP;
    for (int turns = 0; turns < 2;) {
        uint64_t address = memory->next_address;
        if (address + span > SB_DEVICE_END) {
            memory->next_address = SB_DEVICE_START;
            turns++;
            continue;
        }
        size_t after = position_after(memory, address + span);
        const sb_allocation *last = after ? memory->by_address.items[after - 1] : NULL;
        if (!last || last->address + last->size + GAP <= address) {
            memory->next_address = address + span;
            return address;
        }
        memory->next_address = sb_align_up(last->address + last->size, ALIGNMENT) + GAP;
    }
    return 0;
}

sb_memory *sb_memory_new(void)
{
    sb_memory *memory = calloc(1, sizeof *memory);
    if (memory) {
        memory->next_address = SB_DEVICE_START;
        memory->heap.limit = SB_DEFAULT_HEAP_BYTES;
    }
    return memory;
}

sb_heap *sb_memory_heap(sb_memory *memory)
{
    return &memory->heap;
}

void sb_memory_delete(sb_memory *memory)
{
    if (!memory)
        return;
    for (size_t i = 0; i < memory->by_index.count; i++) {
        release_contents(memory->by_index.items[i]);
        free(memory->by_index.items[i]->parts);
        free(memory->by_index.items[i]);
    }
    free(memory->by_address.items);
    free(memory->by_index.items);
    free(memory->forgotten.items);
    free(memory);
}

static sb_allocation *new_record(sb_memory *memory)
{
    if (memory->forgotten.count)
        return memory->forgotten.items[--memory->forgotten.count];
    size_t count = memory->by_index.count + 1;
    if (!make_room(&memory->by_address, count) || !make_room(&memory->by_index, count) ||
        !make_room(&memory->forgotten, count))
        return NULL;
    sb_allocation *record = calloc(1, sizeof *record);
    if (record) {
        record->index = (uint32_t)memory->by_index.count;
        memory->by_index.items[memory->by_index.count++] = record;
    }
    return record;
}

// Bounds on what a card's malloc takes of its heap. An H200's 8 MiB hold 90,670 allocations of 4 or of 64 bytes, 3,778
// of 1,000 bytes, 6 of 1 MiB and none of 8 MiB.
static size_t least_on_heap(size_t size)
{
    return size < 64 ? 64 : size;
}

static size_t most_on_heap(size_t size)
{
    return least_on_heap(size) / 4 * 9;
}

static sb_allocation *enter(sb_memory *memory, sb_allocation fresh)
{
    fresh.serial = ++memory->serial;
    sb_allocation *allocation = fresh.address ? new_record(memory) : NULL;
    if (!allocation) {
        release_contents(&fresh);
        return NULL;
    }
    if (fresh.kind == SB_MEMORY_HEAP) {
        memory->heap.used += least_on_heap(fresh.size);
        memory->heap.at_most += most_on_heap(fresh.size);
        memory->heap.given += most_on_heap(fresh.size);
    }
    fresh.index = allocation->index;
    free(allocation->parts);
    *allocation = fresh;

    list *sorted = &memory->by_address;
    size_t at = position_after(memory, allocation->address);
    memmove(sorted->items + at + 1, sorted->items + at, (sorted->count++ - at) * sizeof(sb_allocation *));
    sorted->items[at] = allocation;
    return allocation;
}

sb_allocation *sb_memory_allocate(sb_memory *memory, sb_memory_kind kind, size_t size, void *lent)
{
    sb_heap *heap = &memory->heap;
    if (kind == SB_MEMORY_HEAP && (size >= heap->limit || heap->used + least_on_heap(size) >= heap->limit)) {
        heap->failures++;
        return NULL;
    }
    if (size > SB_DEVICE_END - SB_DEVICE_START)
        return NULL;
    sb_allocation fresh = {.size = size, .kind = kind};
    fresh.bytes = kind == SB_MEMORY_REGISTERED ? lent : sb_memory_obtain(room_for(kind, size));
    if (!fresh.bytes)
        return NULL;
    fresh.address = sb_host_can_write(&fresh) ? (uintptr_t)fresh.bytes : next_device_address(memory, size);
    return enter(memory, fresh);
}

// Forgets the freed allocations in a range. Fails at a live one.
static bool clear_range(sb_memory *memory, uint64_t start, uint64_t end)
{
    for (size_t after; (after = position_after(memory, end - 1));) {
        sb_allocation *last = memory->by_address.items[after - 1];
        if (last->address < start && last->address + last->size <= start)
            break;
        if (last->bytes)
            return false;
        for (size_t i = 0; i < FREED_KEPT; i++)
            memory->freed[i] = memory->freed[i] == last ? NULL : memory->freed[i];
        forget(memory, last);
    }
    return true;
}

sb_allocation *sb_memory_place(sb_memory *memory, sb_memory_kind kind, uint64_t address, size_t size)
{
    uint64_t end = address + (size ? size : 1);
    if (!address || end < address || !clear_range(memory, address, end))
        return NULL;
    // Addresses of our own choosing keep clear of those that another instance has chosen.
    const uint64_t middle = (SB_DEVICE_START + SB_DEVICE_END) / 2;
    memory->next_address = memory->next_address < middle ? middle : memory->next_address;
    sb_allocation fresh = {address, size, sb_memory_obtain(room_for(kind, size)),
                           kind == SB_MEMORY_REGISTERED ? SB_MEMORY_PINNED : kind};
    return fresh.bytes ? enter(memory, fresh) : NULL;
}

void sb_memory_free(sb_memory *memory, sb_allocation *allocation)
{
    if (allocation->kind == SB_MEMORY_HEAP) {
        memory->heap.used -= least_on_heap(allocation->size);
        memory->heap.at_most -= most_on_heap(allocation->size);
    }
    release_contents(allocation);
    // The host may hand out a host-visible address again at once.
    if (sb_host_can_write(allocation)) {
        forget(memory, allocation);
        return;
    }
    sb_allocation **oldest = &memory->freed[memory->freed_count++ % FREED_KEPT];
    if (*oldest)
        forget(memory, *oldest);
    *oldest = allocation;
}

sb_allocation *sb_memory_find(sb_memory *memory, uint64_t address)
{
    size_t after = position_after(memory, address);
    sb_allocation *below = after ? memory->by_address.items[after - 1] : NULL;
    return below && below->bytes && (address - below->address < below->size || address == below->address) ? below
                                                                                                          : NULL;
}

static uint64_t reach_of(const sb_allocation *allocation)
{
    return sb_host_can_write(allocation) ? HOST_GAP : GAP / 2;
}

sb_allocation *sb_memory_nearest(sb_memory *memory, uint64_t address)
{
    size_t after = position_after(memory, address);
    sb_allocation *below = after ? memory->by_address.items[after - 1] : NULL;
    sb_allocation *above = after < memory->by_address.count ? memory->by_address.items[after] : NULL;
    if (above && above->address - address > reach_of(above))
        above = NULL;
    if (!below || address - below->address >= below->size + reach_of(below))
        return above;
    uint64_t end = below->address + below->size;
    return above && address > end && above->address - address < address - end ? above : below;
}

sb_allocation *sb_memory_at(sb_memory *memory, uint32_t index)
{
    return index < memory->by_index.count ? memory->by_index.items[index] : NULL;
}
