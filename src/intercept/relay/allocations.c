#include "intercept/relay/allocations.h"

#include "device/host_accesses.h"
#include "device/mirror.h"
#include "device/pointers.h"
#include "intercept/guard/guard.h"
#include "intercept/relay/real.h"
#include "intercept/relay/waits.h"

#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    MOST_RANGES = 16,
    FARTHEST_MISS = 1 << 19, // of a pointer that has been offset to suit an array's lower bound
    MOST_MIRRORED = 1 << 30, // bytes for one launch, without --all
};

typedef struct range {
    size_t start, end;
} range;

struct sb_card_allocation {
    uint64_t address;
    size_t size;
    sb_memory_kind kind;
    sb_place allocated_at, freed_at;
    bool is_freed, is_mirrored;
    bool has_results; // a replayed launch could reach it, so copies to the host are checked
    // The mirror is stale if the global count of unobserved work differs from this, or in the ranges the host wrote.
    uint64_t unobserved;
    range written[MOST_RANGES];
    unsigned written_count;
};

static void *entries; // a search tree, in which ranges that overlap are equal
static uint64_t lowest = UINT64_MAX, highest;
static atomic_uint_fast64_t unobserved = 1;

static uint64_t end_of(const sb_card_allocation *entry)
{
    return entry->address + (entry->size ? entry->size : 1);
}

static int compare(const void *left, const void *right)
{
    const sb_card_allocation *a = left, *b = right;
    return (a->address >= end_of(b)) - (b->address >= end_of(a));
}

static sb_card_allocation *overlapping(uint64_t address, size_t size)
{
    if (address + size <= lowest || address >= highest)
        return NULL;
    sb_card_allocation key;
    key.address = address;
    key.size = size;
    sb_card_allocation **found = tfind(&key, &entries, compare);
    return found ? *found : NULL;
}

static sb_card_allocation *live_at(uint64_t address)
{
    sb_card_allocation *entry = overlapping(address, 1);
    return entry && !entry->is_freed ? entry : NULL;
}

sb_extent sb_extent_at(uint64_t address)
{
    const sb_card_allocation *entry = overlapping(address, 1);
    return entry ? (sb_extent){entry->address,  entry->size,         entry->kind,
                               entry->is_freed, entry->allocated_at, entry->freed_at}
                 : (sb_extent){0};
}

// A live entry can overlap a new allocation only if its context was destroyed.
void sb_allocations_forget(uint64_t address, size_t size)
{
    for (sb_card_allocation *old; (old = overlapping(address, size ? size : 1));) {
        if (old->is_mirrored && !old->is_freed && old->kind != SB_MEMORY_VARIABLE)
            sb_session_free(sb_the_driver.session, old->address, (sb_place){0});
        tdelete(old, &entries, compare);
        free(old);
    }
}

// If memory runs out, the allocation is left out of the table and is not captured.
static void enter(sb_card_allocation fresh)
{
    sb_allocations_forget(fresh.address, fresh.size);
    sb_card_allocation *entry = malloc(sizeof *entry);
    if (!entry)
        return;
    *entry = fresh;
    entry->unobserved = unobserved;
    lowest = fresh.address < lowest ? fresh.address : lowest;
    highest = end_of(entry) > highest ? end_of(entry) : highest;
    if (!tsearch(entry, &entries, compare))
        free(entry);
}

void sb_allocations_adopt(const sb_allocation *variable)
{
    enter((sb_card_allocation){variable->address, variable->size, SB_MEMORY_VARIABLE, .is_mirrored = true});
}

void sb_allocations_freed(uint64_t address, sb_place place)
{
    sb_card_allocation *entry = live_at(address);
    if (!entry || entry->address != address)
        return;
    if (entry->is_mirrored)
        sb_session_free(sb_the_driver.session, address, place);
    entry->is_freed = true;
    entry->is_mirrored = false;
    entry->freed_at = place;
    if (entry->kind >= SB_MEMORY_MANAGED) // the host's allocator may reuse the address at once
        sb_allocations_forget(address, entry->size);
}

void sb_allocations_unobserved(void)
{
    atomic_fetch_add_explicit(&unobserved, 1, memory_order_relaxed);
    sb_waits_note_unknown();
}

bool sb_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return SB_REAL(cuStreamIsCapturing)(stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT ||
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// The card's bytes, for sb_memory_release; or NULL.
static uint8_t *fetch(const sb_card_allocation *entry, CUstream stream)
{
    uint8_t *bytes = sb_memory_obtain(entry->size);
    if (bytes && !SB_REAL(cuMemcpyAsync)((uintptr_t)bytes, entry->address, entry->size, stream) &&
        !SB_REAL(cuStreamSynchronize)(stream))
        return bytes;
    sb_memory_release(bytes, entry->size);
    return NULL;
}

static const sb_allocation *mirror_of(sb_card_allocation *entry)
{
    sb_session *session = sb_the_driver.session;
    const sb_allocation *mirror =
        entry->is_mirrored ? sb_session_find(session, entry->address)
                           : sb_session_place(session, entry->kind, entry->address, entry->size, entry->allocated_at);
    entry->is_mirrored = mirror;
    return mirror;
}

void sb_allocations_allocated(sb_memory_kind kind, uint64_t address, size_t size, sb_place place)
{
    enter((sb_card_allocation){address, size, kind, place});
    // The session follows the host's writes to managed memory from the start.
    sb_card_allocation *entry = kind == SB_MEMORY_MANAGED && size <= MOST_MIRRORED ? live_at(address) : NULL;
    if (entry) {
        sb_guard_note_host_writes();
        mirror_of(entry);
    }
}

void sb_allocations_will_access(uint64_t address, size_t size, bool is_store, sb_place place)
{
    sb_card_allocation *entry = live_at(address);
    const sb_allocation *mirror = entry && entry->kind >= SB_MEMORY_MANAGED ? mirror_of(entry) : NULL;
    if (mirror && size && size <= entry->size - (address - entry->address))
        sb_session_card_transfer(sb_the_driver.session, mirror, address, size, is_store, place);
}

static const sb_allocation *refresh(sb_card_allocation *entry, CUstream stream)
{
    sb_session *session = sb_the_driver.session;
    uint64_t now = unobserved;
    const sb_allocation *mirror = mirror_of(entry);
    uint8_t *bytes = mirror ? fetch(entry, stream) : NULL;
    if (!bytes)
        return NULL;
    sb_mirror_update(session, mirror, bytes, entry->unobserved != now);
    for (const range *part = entry->written; part < entry->written + entry->written_count; part++)
        sb_session_write(session, entry->address + part->start, bytes + part->start, part->end - part->start,
                         (sb_origin){0});
    sb_memory_release(bytes, entry->size);
    entry->unobserved = now;
    entry->written_count = 0;
    return mirror;
}

static void note_written(sb_card_allocation *entry, range fresh)
{
    unsigned kept = 0;
    for (const range *part = entry->written; part < entry->written + entry->written_count; part++)
        if (part->start <= fresh.end && fresh.start <= part->end)
            fresh = (range){part->start < fresh.start ? part->start : fresh.start,
                            part->end > fresh.end ? part->end : fresh.end};
        else
            entry->written[kept++] = *part;
    if (kept < MOST_RANGES)
        entry->written[kept++] = fresh;
    else
        entry->unobserved = 0;
    entry->written_count = kept;
}

static bool is_current(const sb_card_allocation *entry)
{
    return entry->unobserved == unobserved && !entry->written_count;
}

static bool is_unwritten(const sb_card_allocation *entry)
{
    return entry->kind == SB_MEMORY_DEVICE && !entry->is_mirrored && is_current(entry) && entry->size <= MOST_MIRRORED;
}

bool sb_allocations_must_replay_copy(uint64_t from)
{
    const sb_card_allocation *entry = live_at(from);
    return entry && entry->kind < SB_MEMORY_MANAGED && (entry->has_results || is_unwritten(entry));
}

static sb_card_allocation *holding(uint64_t address, size_t size)
{
    sb_card_allocation *entry = live_at(address);
    return entry && size <= entry->size - (address - entry->address) ? entry : NULL;
}

// After unobserved work, only the first copy refreshes the mirror. Doing so for every copy would slow the program.
static bool mirror_copy(sb_card_allocation *target, uint64_t to, sb_card_allocation *source, uint64_t from, size_t size,
                        CUstream stream, sb_place place)
{
    sb_session *session = sb_the_driver.session;
    source->has_results = source->unobserved == unobserved;
    const sb_allocation *mirror =
        is_current(source) && source->is_mirrored ? mirror_of(source) : refresh(source, stream);
    if (!mirror)
        return false;
    if (!target || target->kind >= SB_MEMORY_MANAGED) {
        sb_session_read(session, (void *)to, from, size, (sb_origin){place});
        return false;
    }
    if (target->size > MOST_MIRRORED || !refresh(target, stream))
        return false;
    target->has_results = true;
    return sb_session_copy(session, to, from, size, (sb_origin){place}) == SB_SUCCESS;
}

void sb_allocations_copied(uint64_t to, uint64_t from, size_t size, CUstream stream, sb_place place)
{
    sb_card_allocation *target = holding(to, size), *source = holding(from, size);
    if (source && sb_allocations_must_replay_copy(from) && mirror_copy(target, to, source, from, size, stream, place))
        return;
    if (target)
        note_written(target, (range){to - target->address, to - target->address + size});
}

static void add(sb_reach *reach, sb_card_allocation *entry)
{
    if (!entry || SB_FIND(&reach->seen, entry, bool))
        return;
    SB_RECORD(&reach->arena, &reach->seen, entry, bool);
    SB_PUSH(&reach->arena, reach->entries, entry);
    reach->size += entry->is_freed ? 0 : entry->size;
}

void sb_reach_address(sb_reach *reach, uint64_t address)
{
    add(reach, live_at(address));
}

bool sb_is_known_to_driver(uint64_t address)
{
    unsigned type = 0;
    return !SB_REAL(cuPointerGetAttribute)(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address);
}

// A pointer that lies in no allocation may be meant for the one before it or the one after.
static bool add_neighbours(sb_reach *reach, uint64_t address, size_t nearest, size_t farthest)
{
    sb_card_allocation *below = NULL, *above = NULL;
    for (size_t distance = nearest; distance <= farthest && distance < address; distance *= 2) {
        below = below ? below : overlapping(address - distance, distance);
        above = above ? above : overlapping(address, distance + 1);
    }
    add(reach, below);
    add(reach, above);
    return below || above;
}

void sb_reach_parameters(sb_reach *reach, const void *parameters, size_t size)
{
    size_t at = 0;
    for (uint64_t address; (address = sb_next_pointer(parameters, size, &at));) {
        sb_card_allocation *entry = overlapping(address, 1);
        add(reach, entry);
        if ((entry && !entry->is_freed) || (!entry && add_neighbours(reach, address, 1, SB_PADDING)))
            continue;
        if (!entry && sb_is_known_to_driver(address))
            reach->obstacle = "it is given memory that was mapped, not allocated, as PyTorch's expandable segments are";
        else if (!entry)
            add_neighbours(reach, address, SB_PADDING, FARTHEST_MISS);
    }
}

// Mirrors a freed allocation as freed, so that a use of it is reported with the line of the free.
static void mirror_freed(sb_card_allocation *entry)
{
    if (entry->size <= MOST_MIRRORED && mirror_of(entry))
        sb_session_free(sb_the_driver.session, entry->address, entry->freed_at);
    entry->is_mirrored = false;
}

bool sb_reach_mirror(sb_reach *reach, CUstream stream)
{
    for (uint32_t i = 0; i < reach->entries.count && !reach->obstacle; i++) {
        sb_card_allocation *entry = reach->entries.items[i];
        if (reach->size > MOST_MIRRORED && !sb_the_driver.settings.all) {
            reach->obstacle = "the allocations that it can reach exceed 1 GiB; --all captures it all the same";
        } else if (entry->is_freed) {
            mirror_freed(entry);
        } else {
            const sb_allocation *mirror = refresh(entry, stream);
            if (!mirror) {
                reach->obstacle = "its memory could not be copied from the card";
                break;
            }
            entry->has_results = true;
            size_t at = 0;
            for (uint64_t address; (address = sb_next_pointer(mirror->bytes, mirror->size, &at));)
                add(reach, overlapping(address, 1));
        }
    }
    return !reach->obstacle;
}

void sb_reach_compare(const sb_reach *reach, sb_kernel *kernel, CUstream stream)
{
    sb_session *session = sb_the_driver.session;
    bool is_same = true;
    SB_EACH (each, reach->entries) {
        sb_card_allocation *entry = *each;
        if (entry->is_freed)
            continue;
        uint8_t *bytes = fetch(entry, stream);
        if (!bytes)
            return;
        is_same &= sb_mirror_compare(session, kernel, mirror_of(entry), bytes);
        sb_memory_release(bytes, entry->size);
    }
    sb_mirror_compared(session, is_same);
}
