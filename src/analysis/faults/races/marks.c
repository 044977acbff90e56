#include "analysis/faults/races/marks.h"

enum { BUDGET_FOR_A_PAGE = 6 * SB_PAGE_BYTES, BUDGET_BESIDES = 32 << 20, BUDGET_FOR_LISTS = 64 << 20 };

const sb_mark sb_no_marks[SB_PAGE_BYTES];

static void open_region(sb_marks *marks, sb_region *region, size_t size)
{
    region->tables = SB_NEW(marks->arena, sb_page *, size / SB_TABLE_BYTES + 1);
    region->first_table = SIZE_MAX;
}

static sb_region *region_of(sb_marks *marks, const sb_allocation *allocation)
{
    sb_region *region = sb_side_item(marks->arena, &marks->by_index, allocation->index, sizeof *region);
    if (region->tables && region->allocation.serial == allocation->serial)
        return region;
    if (region->tables)
        region = sb_side_item_new(marks->arena, &marks->by_index, allocation->index, sizeof *region);
    region->allocation = *allocation;
    open_region(marks, region, allocation->size);
    SB_PUSH(marks->arena, marks->regions, region);
    return region;
}

sb_region *sb_marks_region(sb_marks *marks, const sb_launch *launch, const sb_warp *warp, const sb_access *access)
{
    if (access->space != SB_MOD_SHARED)
        return region_of(marks, access->allocation);
    sb_region *region = sb_side_item(marks->arena, &marks->by_block, warp->block_resident, sizeof *region);
    if (!region->tables)
        open_region(marks, region, (size_t)launch->program->shared_size + launch->dynamic_shared + SB_PAGE_BYTES);
    return region;
}

static sb_mark *new_plane(sb_marks *marks, sb_page *page, sb_plane plane)
{
    page->present |= 1U << plane;
    return page->planes[plane] = SB_NEW(marks->arena, sb_mark, SB_PAGE_BYTES >> page->shift);
}

static size_t plane_bytes(const sb_page *page)
{
    return (SB_PAGE_BYTES >> page->shift) * sizeof(sb_mark);
}

sb_mark *sb_marks_add_plane(sb_marks *marks, sb_page *page, sb_plane plane)
{
    if (marks->plane_bytes > marks->page_count * BUDGET_FOR_A_PAGE + BUDGET_BESIDES) {
        marks->overflowed = true;
        return NULL;
    }
    marks->plane_bytes += plane_bytes(page);
    marks->costly_planes += page->grain < sizeof(uint32_t) || plane >= SB_PLANE_ATOMIC;
    return new_plane(marks, page, plane);
}

// The three planes for writes and reads of words are within a page's own budget. With what other forks do to its page,
// a costly plane can add no more than three planes of the finest grain.
bool sb_marks_fit(const sb_marks *marks, unsigned forks)
{
    return marks->costly_planes * forks * 3 * sizeof sb_no_marks <= BUDGET_BESIDES;
}

sb_mark *sb_marks_list_of(sb_marks *marks, sb_region *region, sb_page *page, sb_plane plane, size_t index)
{
    if (region->list_bytes > BUDGET_FOR_LISTS) {
        page->has_forgotten = true;
        return NULL;
    }
    if (!page->planes[plane]) {
        new_plane(marks, page, plane);
        region->list_bytes += plane_bytes(page);
    }
    return &page->planes[plane][index];
}

static void push_item(sb_marks *marks, sb_region *region, sb_mark *list, sb_mark mark, sb_lanes lanes)
{
    sb_listed item = {mark, lanes, (uint32_t)*list}, *spare = sb_marks_listed(marks, marks->unlisted);
    if (spare) {
        *list = marks->unlisted;
        marks->unlisted = spare->next;
        *spare = item;
    } else {
        SB_PUSH(marks->arena, marks->listed, item);
        *list = marks->listed.count;
    }
    region->list_bytes += sizeof item;
}

void sb_marks_list(sb_marks *marks, sb_region *region, sb_mark *list, sb_mark mark)
{
    unsigned lane = mark % SB_LANES;
    sb_listed *first = sb_marks_listed(marks, *list);
    if (first && first->mark == mark - lane)
        *first = (sb_listed){first->mark, first->lanes | 1U << lane, first->next};
    else
        push_item(marks, region, list, mark - lane, 1U << lane);
}

void sb_marks_unlist(sb_marks *marks, sb_region *region, sb_mark *list, bool all)
{
    do {
        uint32_t number = (uint32_t)*list;
        sb_listed *item = &marks->listed.items[number - 1];
        *list = item->next;
        item->next = marks->unlisted;
        marks->unlisted = number;
        region->list_bytes -= sizeof *item;
    } while (all && *list);
}

static void refine_lists(sb_marks *marks, sb_region *region, sb_page *page, const sb_page *coarse, sb_plane plane)
{
    for (uint32_t i = 0; i < (uint32_t)SB_PAGE_BYTES >> page->shift; i++)
        for (uint64_t next = coarse->planes[plane][i << page->shift >> coarse->shift]; next;) {
            sb_listed item = marks->listed.items[next - 1];
            sb_mark *list = sb_marks_list_of(marks, region, page, plane, i);
            if (!list)
                return;
            push_item(marks, region, list, item.mark, item.lanes);
            next = item.next;
        }
}

sb_page *sb_marks_prepare(sb_marks *marks, sb_region *region, uint64_t offset, uint32_t size)
{
    size_t table = offset / SB_TABLE_BYTES;
    if (!region->tables[table]) {
        region->tables[table] = SB_NEW(marks->arena, sb_page, SB_TABLE_PAGES);
        if (table < region->first_table)
            region->first_table = table;
        if (table >= region->end_table)
            region->end_table = table + 1;
    }
    sb_page *page = &region->tables[table][offset / SB_PAGE_BYTES % SB_TABLE_PAGES], coarse = *page;
    *page = (sb_page){(uint8_t)size, (uint8_t)__builtin_ctz(size), .has_forgotten = coarse.has_forgotten};
    marks->page_count += !coarse.grain;
    SB_EACH_LANE (plane, coarse.present) {
        if ((SB_READ_CLASSES | SB_ATOMIC_CLASSES) << SB_OTHERS >> plane & 1) {
            refine_lists(marks, region, page, &coarse, plane);
            continue;
        }
        marks->plane_bytes -= plane_bytes(&coarse);
        sb_mark *fine = sb_marks_add_plane(marks, page, plane);
        for (uint32_t i = 0; fine && i < SB_PAGE_BYTES / size; i++)
            fine[i] = coarse.planes[plane][i * size >> coarse.shift];
    }
    return page;
}

// The touched page that is next from `*start` on, or NULL.
static const sb_page *next_page(const sb_region *region, uint64_t *start)
{
    if (*start / SB_TABLE_BYTES < region->first_table)
        *start = region->first_table * SB_TABLE_BYTES;
    while (*start / SB_TABLE_BYTES < region->end_table) {
        const sb_page *pages = region->tables[*start / SB_TABLE_BYTES];
        if (pages && pages[*start / SB_PAGE_BYTES % SB_TABLE_PAGES].grain)
            return &pages[*start / SB_PAGE_BYTES % SB_TABLE_PAGES];
        *start += pages ? SB_PAGE_BYTES : SB_TABLE_BYTES;
    }
    return NULL;
}

static void merge_page(sb_marks *marks, sb_page *page, const sb_page *later)
{
    SB_EACH_LANE (plane, later->present & (1U << SB_PLANE_WRITE | SB_READ_CLASSES | SB_ATOMIC_CLASSES)) {
        if (!page->planes[plane] && page->grain == later->grain) {
            page->present |= 1U << plane;
            page->planes[plane] = later->planes[plane];
            marks->plane_bytes += plane_bytes(page);
            continue;
        }
        sb_mark *oldest = page->planes[plane] ?: sb_marks_add_plane(marks, page, plane);
        for (uint32_t i = 0; oldest && i < (uint32_t)SB_PAGE_BYTES >> page->shift; i++)
            oldest[i] = oldest[i] ?: later->planes[plane][i << page->shift >> later->shift];
    }
}

void sb_marks_merge(sb_marks *marks, const sb_marks *later)
{
    SB_EACH (from, later->regions) {
        sb_region *region = region_of(marks, &(*from)->allocation);
        const sb_page *page;
        for (uint64_t start = 0; (page = next_page(*from, &start)); start += SB_PAGE_BYTES)
            merge_page(marks, sb_marks_page(marks, region, start, page->grain), page);
    }
}

static void add_spans(sb_arena *arena, sb_spans *spans, const sb_mark *plane, unsigned shift, uint64_t start)
{
    uint32_t count = SB_PAGE_BYTES >> shift;
    for (uint32_t i = 0; i < count; i++) {
        if (!plane[i])
            continue;
        sb_marked_span span = {.start = start + (i << shift), .mark = plane[i]};
        while (i < count && plane[i])
            i++;
        span.end = start + (i << shift);
        if (spans->count && spans->items[spans->count - 1].end == span.start)
            spans->items[spans->count - 1].end = span.end;
        else
            SB_PUSH(arena, *spans, span);
    }
}

// The marks of two classes as one plane, for which there is `room`; or NULL.
static const sb_mark *either(const sb_page *page, sb_plane one, sb_plane other, sb_mark *room)
{
    const sb_mark *a = page->planes[one], *b = page->planes[other];
    if (!a || !b)
        return a ? a : b;
    memcpy(room, a, plane_bytes(page));
    for (uint32_t i = 0; i < (uint32_t)SB_PAGE_BYTES >> page->shift; i++)
        if (!a[i])
            room[i] = b[i];
    return room;
}

static void add_page(sb_arena *arena, sb_footprint *footprint, const sb_page *page, uint64_t start)
{
    sb_mark reads[SB_PAGE_BYTES], atomics[SB_PAGE_BYTES];
    const sb_mark *planes[] = {[SB_ACCESS_LOAD] = either(page, SB_PLANE_READ, SB_PLANE_STRONG_READ, reads),
                               [SB_ACCESS_STORE] = page->planes[SB_PLANE_WRITE],
                               [SB_ACCESS_ATOMIC] = either(page, SB_PLANE_ATOMIC, SB_PLANE_BLOCK_ATOMIC, atomics)};
    for (unsigned kind = 0; kind < SB_COUNT(planes); kind++)
        if (planes[kind])
            add_spans(arena, &footprint->spans[kind], planes[kind], page->shift, start);
        else
            planes[kind] = sb_no_marks;
    uint32_t first = 0, end = 0, touched = 0;
    for (uint32_t i = 0; i < (uint32_t)SB_PAGE_BYTES >> page->shift; i++)
        if (planes[0][i] | planes[1][i] | planes[2][i]) {
            first = touched++ ? first : i;
            end = i + 1;
        }
    if (!touched)
        return;
    if (!footprint->touched)
        footprint->start = start + (first << page->shift);
    footprint->end = start + (end << page->shift);
    footprint->touched += touched << page->shift;
}

sb_footprint *sb_marks_footprints(sb_marks *marks)
{
    if (marks->footprints)
        return marks->footprints;
    sb_footprint *footprints = SB_NEW(marks->arena, sb_footprint, marks->regions.count + 1);
    for (uint32_t i = 0; i < marks->regions.count; i++) {
        const sb_region *region = marks->regions.items[i];
        footprints[i].allocation = &region->allocation;
        const sb_page *page;
        for (uint64_t start = 0; (page = next_page(region, &start)); start += SB_PAGE_BYTES)
            add_page(marks->arena, &footprints[i], page, start);
    }
    return marks->footprints = footprints;
}
