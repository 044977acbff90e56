#include "analysis/faults/transfers/mappings.h"

#include "base/arena.h"

#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static const size_t largest_mapping = (size_t)128 << 20, most_kept = (size_t)512 << 20, most_carried = (size_t)8 << 30;

// The program may have freed its array, so the kernel does the reading, and fails where a load would crash.
static uint8_t *read_host(const void *host, size_t size)
{
    uint8_t *bytes = sb_need(malloc(size));
    if (process_vm_readv(getpid(), &(struct iovec){bytes, size}, 1, &(struct iovec){(void *)host, size}, 1, 0) ==
        (ssize_t)size)
        return bytes;
    free(bytes);
    return NULL;
}

uint8_t *sb_mapping_read(const sb_mapping *mapping, size_t size)
{
    return read_host(mapping->host, size);
}

static bool overlaps(uint64_t one, size_t one_size, uint64_t other, size_t other_size)
{
    return one < other + other_size && other < one + one_size;
}

static bool covers(const sb_mapping *mapping, const sb_host_copy *copy)
{
    return copy->address >= mapping->address && copy->address + copy->size <= mapping->address + mapping->size;
}

static bool continues(const sb_mapping *mapping, const sb_host_copy *copy)
{
    return !mapping->is_over && covers(mapping, copy) &&
           (uintptr_t)copy->host - (uintptr_t)mapping->host == copy->address - mapping->address;
}

static sb_mapping take_out(sb_mappings *mappings, sb_mapping *mapping)
{
    sb_mapping taken = *mapping;
    mappings->count--;
    memmove(mapping, mapping + 1, (size_t)(mappings->items + mappings->count - mapping) * sizeof *mapping);
    mappings->kept -= taken.size + taken.seen_size;
    return taken;
}

static void forget(sb_mappings *mappings, sb_mapping *mapping)
{
    sb_mapping taken = take_out(mappings, mapping);
    free(taken.copied);
    free(taken.seen);
}

static sb_mapping *add(sb_mappings *mappings, sb_mapping mapping)
{
    while (mappings->count == SB_MOST_MAPPINGS || (mappings->count && mappings->kept + mapping.size > most_kept)) {
        sb_mapping *oldest = mappings->items;
        SB_EACH_MAPPING_BACKWARDS (each, mappings)
            oldest = each->is_over ? each : oldest;
        forget(mappings, oldest);
    }
    mappings->kept += mapping.size + mapping.seen_size;
    mappings->items[mappings->count] = mapping;
    return &mappings->items[mappings->count++];
}

static uint8_t *duplicate(const uint8_t *bytes, size_t size)
{
    return memcpy(sb_need(malloc(size)), bytes, size);
}

static sb_mapping *note_staged(sb_mappings *mappings, const sb_host_copy *copy)
{
    SB_EACH_MAPPING_BACKWARDS (mapping, mappings) {
        if (continues(mapping, copy))
            return mapping;
        if (!covers(mapping, copy) || mapping->last.kind != SB_COPY_UPLOAD)
            continue;
        mapping->is_over = true;
        if (!copy->host)
            return NULL;
        sb_host_copy last = *copy;
        last.place = mapping->last.place;
        return add(mappings, (sb_mapping){copy->address, copy->host, copy->size,
                                          duplicate(mapping->copied + (copy->address - mapping->address), copy->size),
                                          last, mapping->launches});
    }
    return NULL;
}

// One array may be uploaded to several places, but a buffer that carries other contents now has been reused.
static bool displaces(const sb_host_copy *copy, const uint8_t *bytes, const sb_mapping *mapping)
{
    if (copy->kind == SB_COPY_UPLOAD && overlaps(copy->address, copy->size, mapping->address, mapping->size))
        return true;
    return overlaps((uintptr_t)copy->host, copy->size, (uintptr_t)mapping->host, mapping->size) &&
           !(bytes && copy->host == mapping->host && copy->size == mapping->size &&
             memcmp(bytes, mapping->copied, copy->size) == 0);
}

// From malloc; NULL if they are not known, or too many to keep.
static uint8_t *bytes_carried(sb_mappings *mappings, const sb_host_copy *copy, const sb_allocation *allocation)
{
    if (copy->size > largest_mapping || (mappings->carried += copy->size) > most_carried)
        return NULL;
    if (copy->kind == SB_COPY_UPLOAD || copy->is_done)
        return read_host(copy->host, copy->size);
    size_t offset = allocation ? copy->address - allocation->address : 0;
    return allocation && copy->size <= allocation->size - offset ? duplicate(allocation->bytes + offset, copy->size)
                                                                 : NULL;
}

sb_mapping *sb_mappings_note(sb_mappings *mappings, const sb_host_copy *copy, const sb_allocation *allocation,
                             uint64_t launches)
{
    if (copy->kind == SB_COPY_STAGED)
        return note_staged(mappings, copy);
    uint8_t *bytes = bytes_carried(mappings, copy, allocation);
    sb_mapping *same = NULL;
    SB_EACH_MAPPING_BACKWARDS (mapping, mappings) {
        if (bytes && !same && continues(mapping, copy))
            same = mapping;
        else
            mapping->is_over |= !mapping->is_over && displaces(copy, bytes, mapping);
    }
    if (!same)
        return bytes ? add(mappings, (sb_mapping){copy->address, copy->host, copy->size, bytes, *copy, launches})
                     : NULL;
    sb_mapping renewed = take_out(mappings, same);
    memcpy(renewed.copied + (copy->address - renewed.address), bytes, copy->size);
    free(bytes);
    free(renewed.seen);
    return add(mappings, (sb_mapping){renewed.address, renewed.host, renewed.size, renewed.copied, *copy, launches});
}

void sb_mappings_end(sb_mappings *mappings, const sb_allocation *allocation)
{
    SB_EACH_MAPPING_BACKWARDS (mapping, mappings)
        mapping->is_over |= overlaps(mapping->address, mapping->size, allocation->address, allocation->size);
}

void sb_mappings_clear(sb_mappings *mappings)
{
    while (mappings->count)
        forget(mappings, &mappings->items[mappings->count - 1]);
}

// Whether an upload has filled only the start of its allocation, and no other copy has gone to the rest.
static bool stops_short(const sb_mappings *mappings, const sb_mapping *mapping, const sb_allocation *allocation)
{
    if (mapping->last.kind != SB_COPY_UPLOAD || mapping->address != allocation->address || allocation->part_count ||
        mapping->size >= allocation->size || allocation->size > largest_mapping)
        return false;
    SB_EACH_MAPPING_BACKWARDS (other, mappings)
        if (other->address > mapping->address && other->address < allocation->address + allocation->size)
            return false;
    return true;
}

sb_host_change sb_mapping_changes(sb_mappings *mappings, sb_mapping *mapping, const sb_allocation *allocation)
{
    size_t size = mapping->looks <= 1 && stops_short(mappings, mapping, allocation) ? allocation->size : mapping->size;
    uint8_t *now = sb_mapping_read(mapping, size);
    const uint8_t *known = mapping->seen ?: mapping->copied;
    if (!now || (memcmp(now, known, mapping->size) == 0 &&
                 memcmp(now + mapping->size, allocation->bytes + mapping->size, size - mapping->size) == 0)) {
        free(now);
        return (sb_host_change){0};
    }
    uint8_t *before = memcpy(sb_need(malloc(size)), known, mapping->size);
    memcpy(before + mapping->size, allocation->bytes + mapping->size, size - mapping->size);
    free(mapping->seen);
    mappings->kept += size - mapping->seen_size;
    mapping->seen = now;
    mapping->seen_size = size;
    return (sb_host_change){before, now, size};
}
