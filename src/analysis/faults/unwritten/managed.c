#include "analysis/faults/unwritten/managed.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    PAGES_AT_ONCE = 512,
    MOST_GAPS = 4096, // that are guarded in one allocation; any others count as written
};

// Bits of an entry in the page map. A page that has only been read is present, but is the kernel's shared page of
// zeros.
static const uint64_t is_present = UINT64_C(1) << 63, is_swapped = UINT64_C(1) << 62, is_exclusive = UINT64_C(1) << 56;

// After a fork a written page may be shared too, and a real card's driver maps pages in its own way.
static bool may_share_written_pages;

static void note_fork(void)
{
    may_share_written_pages = true;
}

// Offsets in an allocation. A gap that has been filled is empty.
typedef struct sb_managed_gap {
    size_t start, end;
} gap;

void sb_managed_follow(sb_contents *contents, sb_content *content, const sb_allocation *allocation)
{
    if (!contents->managed.capacity) // this is the first
        pthread_atfork(note_fork, NULL, NULL);
    may_share_written_pages |= allocation->address != (uintptr_t)allocation->bytes;
    content->undefined = content->size;
    content->managed_at = allocation->address;
    if (!content->is_listed)
        SB_PUSH(&contents->arena, contents->managed, content);
    content->is_listed = true;
}

static void mark_written(sb_content *content, size_t start, size_t end)
{
    if (end - start == content->size)
        content->undefined = 0;
    if (content->undefined && end > start) {
        sb_state *states = sb_content_states(content);
        content->undefined -= sb_count_undefined(states + start, end - start);
        memset(states + start, SB_STATE_WRITTEN, end - start);
    }
    sb_content_tidy(content);
}

// A page whose entry cannot be read counts as written.
static void take_written_pages(sb_content *content, int page_map)
{
    uint64_t written = is_swapped | (may_share_written_pages ? is_present : is_exclusive);
    uint64_t entries[PAGES_AT_ONCE], first = content->managed_at / PAGE_BYTES;
    size_t lead = content->managed_at % PAGE_BYTES, count = (lead + content->size - 1) / PAGE_BYTES + 1, start = 0;
    for (size_t page = 0; page < count; page++) {
        if (page % PAGES_AT_ONCE == 0) {
            size_t size = (count - page < PAGES_AT_ONCE ? count - page : PAGES_AT_ONCE) * sizeof *entries;
            if (pread(page_map, entries, size, (off_t)((first + page) * sizeof *entries)) != (ssize_t)size)
                memset(entries, UINT8_MAX, sizeof entries);
        }
        size_t offset = page ? page * PAGE_BYTES - lead : 0;
        if (entries[page % PAGES_AT_ONCE] & written && !sb_content_has(content, offset))
            continue;
        mark_written(content, start, offset);
        start = (page + 1) * PAGE_BYTES - lead;
    }
    if (start < content->size)
        mark_written(content, start, content->size);
}

void sb_managed_take_host_writes(sb_contents *contents)
{
    int page_map = -1;
    uint32_t kept = 0;
    SB_EACH (item, contents->managed) {
        sb_content *content = *item;
        if (content->managed_at && content->undefined && !content->is_device_written) {
            page_map = page_map < 0 ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : page_map;
            take_written_pages(content, page_map);
        }
        content->is_listed = content->managed_at && content->undefined;
        if (content->is_listed)
            contents->managed.items[kept++] = content;
    }
    contents->managed.count = kept;
    if (page_map >= 0)
        close(page_map);
}

void sb_managed_device_wrote(sb_content *content)
{
    content->is_device_written = content->has_stale_gaps = true;
    if (!content->managed_at)
        content->undefined = 0;
}

// Everything else counts as written, since the host may replace it unseen.
static void find_gaps(sb_content *content)
{
    sb_state *states = sb_content_states(content);
    content->has_stale_gaps = false;
    content->gap_count = 0;
    content->gaps = content->gaps ? content->gaps : sb_need(calloc(MOST_GAPS, sizeof(gap)));
    content->undefined = 0;
    for (size_t at = 0, end; at < content->size; at = end) {
        const sb_state *next = memchr(states + at, SB_STATE_NEVER_WRITTEN, content->size - at);
        size_t start = next && content->gap_count < MOST_GAPS ? (size_t)(next - states) : content->size;
        memset(states + at, SB_STATE_WRITTEN, start - at);
        next = memchr(states + start, SB_STATE_WRITTEN, content->size - start);
        end = next ? (size_t)(next - states) : content->size;
        if (end > start)
            content->gaps[content->gap_count++] = (gap){start, end};
        content->undefined += end - start;
    }
    sb_content_tidy(content);
}

void sb_managed_guard_gaps(sb_contents *contents, sb_guard_request *request)
{
    SB_EACH (item, contents->managed) {
        sb_content *content = *item;
        if (content->undefined && content->has_stale_gaps)
            find_gaps(content);
        for (uint32_t i = 0; content->undefined && i < content->gap_count; i++) {
            gap *each = &content->gaps[i];
            if (each->end > each->start)
                SB_PUSH(&request->arena, request->spans,
                        (sb_guarded){content->managed_at + each->start, content->managed_at + each->end,
                                     SB_GUARD_UNWRITTEN, each});
        }
    }
}

void sb_managed_close_gap(sb_content *content, const sb_guarded *span)
{
    gap *closed = span->owner;
    mark_written(content, closed->start, closed->end);
    closed->end = closed->start;
}
