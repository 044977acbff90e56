#include "experiments/versions.h"

enum { MOST_OVERLAYS = SB_ALL_BEHAVIOURS + 2 };

void sb_versions_start(sb_versions *versions, sb_memory *memory, int bits, bool every_combination)
{
    versions->memory = memory;
    versions->working.parent = &versions->before;
    versions->exact = sb_exact_new(bits, false);
    for (unsigned behaviours = SB_ALL_BEHAVIOURS; behaviours > (every_combination ? 0 : SB_ALL_BEHAVIOURS - 1);
         behaviours--)
        versions->list[versions->count++] = (sb_version){{&versions->before}, behaviours};
    versions->list[0].sums = sb_sums_new();
    if (every_combination)
        versions->list[versions->count++] = (sb_version){{&versions->before}, SB_ALL_BEHAVIOURS, sb_sums_new(), true};
}

// Lists every version's overlay, and the cells that go with it or NULL.
static unsigned list_overlays(sb_versions *versions, sb_overlay **overlays, sb_cells **cells)
{
    for (unsigned i = 0; i < versions->count; i++) {
        overlays[i] = &versions->list[i].overlay;
        cells[i] = versions->list[i].sums ? sb_sums_cells(versions->list[i].sums) : NULL;
    }
    overlays[versions->count] = &versions->working;
    cells[versions->count] = sb_exact_cells(versions->exact);
    return versions->count + 1;
}

void sb_versions_end(sb_versions *versions)
{
    for (unsigned i = 0; i < versions->count; i++) {
        sb_overlay_clear(&versions->list[i].overlay);
        sb_sums_delete(versions->list[i].sums);
    }
    sb_exact_delete(versions->exact);
    sb_overlay_clear(&versions->working);
    sb_overlay_clear(&versions->before);
    sb_overlay_clear(&versions->seen);
}

void sb_versions_transfer(sb_versions *versions, const sb_transfer *transfer)
{
    const sb_allocation *to = transfer->to, *from = transfer->from;
    sb_overlay *overlays[MOST_OVERLAYS];
    sb_cells *cells[MOST_OVERLAYS];
    for (unsigned i = 0, count = list_overlays(versions, overlays, cells); i < count; i++) {
        const uint8_t *source = from ? sb_overlay_copy(overlays[i], from) : NULL;
        if (source)
            memmove(sb_overlay_write(overlays[i], to) + transfer->to_offset, source + transfer->from_offset,
                    transfer->size);
        else if (transfer->size == to->size)
            sb_overlay_drop(overlays[i], to);
        else if (sb_overlay_copy(overlays[i], to))
            memcpy(sb_overlay_copy(overlays[i], to) + transfer->to_offset, to->bytes + transfer->to_offset,
                   transfer->size);
        if (cells[i])
            sb_cells_copy(cells[i], to, transfer->to_offset, from, transfer->from_offset, transfer->size);
    }
    if (!sb_host_can_write(to) || (!from && !sb_overlay_copy(&versions->seen, to)))
        return;
    memcpy(sb_overlay_write(&versions->seen, to) + transfer->to_offset, to->bytes + transfer->to_offset,
           transfer->size);
    versions->any_seen = true;
}

sb_span sb_versions_retype(const sb_versions *versions, sb_span span)
{
    if (sb_is_floating(span.type) && !sb_is_composite(span.type))
        return span;
    bool has_cells = sb_cells_any_in(sb_exact_cells(versions->exact), span.allocation);
    for (sb_type type = SB_FIRST_COMPOSITE; has_cells && sb_is_composite(type); type++) {
        size_t size = sb_bytes_of(type);
        for (size_t at = span.offset; span.size % size == 0 && at < span.offset + span.size; at += size)
            if (sb_exact_total_size(versions->exact, span.allocation, at) == size)
                return (sb_span){span.allocation, type, span.offset, span.size};
    }
    span.type = sb_is_composite(span.type) ? SB_TYPE_S64 : span.type;
    return span;
}

void sb_versions_reset(sb_versions *versions, const sb_allocation *allocation)
{
    sb_overlay_drop(&versions->seen, allocation);
    sb_versions_transfer(versions, &(sb_transfer){allocation, .size = allocation->size});
}

void sb_versions_commit(sb_versions *versions, const sb_allocation *allocation)
{
    sb_overlay *overlays[MOST_OVERLAYS];
    sb_cells *cells[MOST_OVERLAYS];
    for (unsigned i = 0, count = list_overlays(versions, overlays, cells); i < count; i++) {
        if (memcmp(sb_overlay_read(overlays[i], allocation), allocation->bytes, allocation->size) == 0) {
            sb_overlay_drop(overlays[i], allocation);
        } else {
            sb_overlay_write(overlays[i], allocation); // copies the old contents if this version stored nothing
            versions->any_differ = true;
        }
    }
    if (sb_host_can_write(allocation)) {
        memcpy(sb_overlay_write(&versions->seen, allocation), allocation->bytes, allocation->size);
        versions->any_seen = true;
    }
}

// Finds the runs of elements that have changed. A store of the value that was already there cannot be seen.
static void copy_host_writes(sb_versions *versions, const sb_allocation *allocation, const uint8_t *seen)
{
    size_t grain = allocation->array.element_size == 4 ? 4 : 8;
    for (size_t at = 0, start = 0; start < allocation->size; at += grain) {
        size_t end = at < allocation->size ? at : allocation->size;
        if (at < allocation->size && memcmp(seen + at, allocation->bytes + at,
                                            allocation->size - at < grain ? allocation->size - at : grain) != 0)
            continue;
        if (end > start)
            sb_versions_transfer(versions, &(sb_transfer){allocation, .to_offset = start, .size = end - start});
        start = at + grain;
    }
}

void sb_versions_copy_host_writes(sb_versions *versions)
{
    const sb_allocation *allocation;
    for (uint32_t i = 0; versions->any_seen && (allocation = sb_memory_at(versions->memory, i)); i++) {
        const uint8_t *seen = allocation->bytes ? sb_overlay_copy(&versions->seen, allocation) : NULL;
        if (seen && memcmp(seen, allocation->bytes, allocation->size) != 0)
            copy_host_writes(versions, allocation, seen);
    }
}
