#include "analysis/host/history.h"

#include <stdlib.h>

enum { PAGE_BYTES = 4096, KINDS = SB_ACCESS_ATOMIC + 1 };

// The part of a use that lies in one page.
typedef struct entry {
    uint64_t time;
    sb_stream_site *site;
    uint32_t chain;
    uint16_t start, end;
} entry;

// Ascending by chain, then by start.
typedef struct entries {
    entry *items;
    uint32_t count, capacity;
} entries;

typedef struct sb_history_page {
    entries by_kind[KINDS];
} page;

// The uses that reach into one page, whose first byte is `base`.
typedef struct slice {
    const sb_stream_use *first, *end;
    uint64_t base;
} slice;

// Moves on to the next page that any use before `end` reaches. A slice starts as {uses, uses}.
static bool advance(slice *part, const sb_stream_use *end)
{
    uint64_t next = part->first == part->end ? 0 : part->base + PAGE_BYTES;
    while (part->first < end && part->first->end <= next)
        part->first++;
    if (part->first == end)
        return false;
    part->base = part->first->start > next ? part->first->start / PAGE_BYTES * PAGE_BYTES : next;
    for (part->end = part->first; part->end < end && part->end->start < part->base + PAGE_BYTES;)
        part->end++;
    return true;
}

void sb_history_free(sb_history *history)
{
    for (size_t i = 0; i < history->page_count; i++) {
        for (unsigned kind = 0; history->pages[i] && kind < KINDS; kind++)
            free(history->pages[i]->by_kind[kind].items);
        free(history->pages[i]);
    }
    free(history->pages);
    *history = (sb_history){0};
}

void sb_check_epoch(sb_clocks *clocks, sb_timeline timeline, sb_epoch epoch, sb_hazard hazard, sb_hazard *found)
{
    if ((found->earlier && !found->is_signalled) || epoch.time <= sb_clocks_seen(clocks, timeline, epoch.chain))
        return;
    *found = hazard;
    found->is_signalled = epoch.time <= sb_clocks_seen(clocks, SB_SIGNAL_TIMELINE, epoch.chain);
}

static const sb_stream_use *use_that_overlaps(slice part, const entry *old)
{
    const sb_stream_use *low = part.first, *high = part.end;
    while (low < high) {
        const sb_stream_use *middle = low + (high - low) / 2;
        if (middle->end <= part.base + old->start)
            low = middle + 1;
        else
            high = middle;
    }
    return low < part.end && low->start < part.base + old->end ? low : NULL;
}

// Also drops the entries that the host has waited for.
static void check_entries(entries *list, sb_clocks *clocks, sb_timeline timeline, slice part, sb_hazard *found)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < list->count;) {
        uint32_t chain = list->items[i].chain;
        uint64_t awaited = sb_clocks_seen(clocks, SB_HOST_TIMELINE, chain);
        uint64_t seen = sb_clocks_seen(clocks, timeline, chain);
        for (; i < list->count && list->items[i].chain == chain; i++) {
            entry old = list->items[i];
            const sb_stream_use *use = old.time > seen ? use_that_overlaps(part, &old) : NULL;
            if (use) {
                uint64_t offset = use->start > part.base + old.start ? use->start : part.base + old.start;
                sb_check_epoch(clocks, timeline, (sb_epoch){old.time, chain}, (sb_hazard){old.site, use->site, offset},
                               found);
            }
            if (old.time > awaited)
                list->items[kept++] = old;
        }
    }
    list->count = kept;
}

void sb_history_check(sb_history *history, sb_clocks *clocks, sb_timeline timeline, sb_access_kind kind,
                      const sb_stream_use *uses, size_t count, sb_hazard *found)
{
    for (slice part = {uses, uses}; advance(&part, uses + count) && part.base / PAGE_BYTES < history->page_count;) {
        page *held = history->pages[part.base / PAGE_BYTES];
        for (sb_access_kind other = 0; held && other < (unsigned)KINDS; other++)
            if (other != kind || kind == SB_ACCESS_STORE)
                check_entries(&held->by_kind[other], clocks, timeline, part, found);
    }
}

void sb_history_visit(const sb_history *history, sb_clocks *clocks, sb_timeline timeline,
                      void (*visit)(void *context, sb_stream_use use), void *context)
{
    for (unsigned kind = 0; kind < KINDS; kind++)
        for (size_t index = 0; index < history->page_count; index++) {
            uint64_t base = index * PAGE_BYTES;
            if (history->pages[index])
                SB_EACH (each, history->pages[index]->by_kind[kind])
                    if (each->time > sb_clocks_seen(clocks, timeline, each->chain))
                        visit(context, (sb_stream_use){base + each->start, base + each->end, each->site});
        }
}

static entry clipped(const sb_stream_use *use, uint64_t base, sb_epoch epoch)
{
    return (entry){epoch.time, use->site, epoch.chain, (uint16_t)(use->start > base ? use->start - base : 0),
                   (uint16_t)(use->end - base < PAGE_BYTES ? use->end - base : PAGE_BYTES)};
}

// The first entry that is of this chain and ends after `offset`, or is of a later one.
static uint32_t first_after(const entries *list, uint32_t chain, unsigned offset)
{
    uint32_t low = 0, high = list->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        const entry *item = &list->items[middle];
        if (item->chain < chain || (item->chain == chain && item->end <= offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// Replaces the entries from `from` up to `to`.
static void splice(entries *list, uint32_t from, uint32_t to, const entry *fresh, uint32_t count)
{
    uint32_t total = list->count - (to - from) + count;
    if (total > list->capacity) {
        list->items = sb_need(reallocarray(list->items, total + total / 2, sizeof(entry)));
        list->capacity = total + total / 2;
    }
    if (to - from != count)
        memmove(list->items + from + count, list->items + to, (list->count - to) * sizeof(entry));
    memcpy(list->items + from, fresh, count * sizeof(entry));
    list->count = total;
}

// Takes the bytes of `fresh` from the earlier entries of its chain.
static void overwrite(entries *list, entry fresh)
{
    uint32_t from = first_after(list, fresh.chain, fresh.start), to = from, count = 0;
    while (to < list->count && list->items[to].chain == fresh.chain && list->items[to].start < fresh.end)
        to++;
    entry pieces[3];
    if (from < to && list->items[from].start < fresh.start) {
        pieces[count] = list->items[from];
        pieces[count++].end = fresh.start;
    }
    pieces[count++] = fresh;
    if (from < to && list->items[to - 1].end > fresh.end) {
        pieces[count] = list->items[to - 1];
        pieces[count++].start = fresh.end;
    }
    splice(list, from, to, pieces, count);
}

static page *page_at(sb_history *history, size_t index)
{
    if (index >= history->page_count) {
        size_t count = index + 1 + index / 2;
        history->pages = sb_need(reallocarray(history->pages, count, sizeof(page *)));
        memset(history->pages + history->page_count, 0, (count - history->page_count) * sizeof(page *));
        history->page_count = count;
    }
    if (!history->pages[index])
        history->pages[index] = sb_need(calloc(1, sizeof(page)));
    return history->pages[index];
}

void sb_history_add(sb_history *history, sb_epoch epoch, sb_access_kind kind, const sb_stream_use *uses, size_t count)
{
    for (slice part = {uses, uses}; advance(&part, uses + count);) {
        entries *list = &page_at(history, part.base / PAGE_BYTES)->by_kind[kind];
        for (const sb_stream_use *use = part.first; use < part.end; use++)
            overwrite(list, clipped(use, part.base, epoch));
    }
}
