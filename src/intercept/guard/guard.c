#include "intercept/guard/guard.h"

#include "base/bits.h"
#include "frontend/debug/host_code.h"
#include "intercept/driver/refusal.h"
#include "intercept/guard/gaps.h"
#include "intercept/guard/signals.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    OPEN = PROT_READ | PROT_WRITE,
    // An access beside a span costs two signals. Once these are spent, it leaves its page open until the next call.
    MOST_STEPS = 8192,
    STEPS_FOR_A_CALL = 16,
    MOST_RUNS = 8192, // Linux gives a process 65,530 mappings by default, and a run of protected pages costs two
    MOST_LOANS = 256,
};

typedef struct pages {
    uint64_t start, end;
} pages;

static struct {
    sb_guard_request request; // its spans ascend by their start, and one that is no longer guarded is empty
    uint64_t *reach;          // by span: the greatest end so far
    SB_LIST(pages) runs;      // all that are protected
    unsigned holds, steps, opened_pages;
    bool is_in_use;
    bool may_have_spans; // so that a call that uses no memory need not ask
    atomic_bool is_closed;
    atomic_uint changes; // of protection
} guard = {.steps = MOST_STEPS};

// The buffers of system calls in progress. A thread lists its buffer and then reads is_closed; sb_guard_close sets
// is_closed and then reads the list. So one of the two always sees the other.
static struct {
    atomic_uint_fast64_t start, end;
} loans[MOST_LOANS];

static uint64_t page_of(uint64_t address)
{
    return address / PAGE_BYTES * PAGE_BYTES;
}

static pages pages_around(uint64_t start, uint64_t end)
{
    return (pages){page_of(start), sb_align_up(end, PAGE_BYTES)};
}

static bool protect(pages run, int protection)
{
    guard.changes++;
    return mprotect((void *)run.start, run.end - run.start, protection) == 0;
}

void sb_guard_open(void)
{
    SB_EACH (run, guard.runs)
        protect(*run, OPEN);
    guard.runs.count = 0;
    guard.is_closed = false;
}

int sb_guard_hold(int change)
{
    SB_WITH_LOCK (SB_SESSION) {
        guard.holds += (unsigned)change;
        if (change > 0) // the card may be about to take the pages away
            sb_guard_note_host_writes();
    }
    return change;
}

void sb_guard_end_hold(const int *change)
{
    sb_guard_hold(-*change);
}

bool sb_guard_is_closed(void)
{
    return guard.is_closed;
}

bool sb_guard_is_wanted(void)
{
    return sb_the_driver.session && sb_the_driver.settings.command == SB_COMMAND_WHY;
}

void sb_guard_note_host_writes(void)
{
    guard.may_have_spans = sb_guard_is_wanted();
    if (guard.may_have_spans)
        sb_session_host_has_run(sb_the_driver.session);
}

// From now on the host may write there unseen.
static void abandon(sb_guarded *span)
{
    if (span->reason == SB_GUARD_UNWRITTEN && span->end > span->start)
        sb_session_host_access(sb_the_driver.session, span, span->start, true, (sb_place){0});
    span->end = span->start;
}

// Has the kernel add zero to a word, which changes nothing and fails unless the word is mapped and writable.
static bool is_writable(uint64_t page)
{
    uint32_t unused;
    return syscall(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                   FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_LT, 0)) >= 0;
}

// MPI lets other processes and network cards reach a buffer, and they fail on a page that is protected for its
// neighbour.
static bool may_be_reached_from_outside(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMI_SIZE") || getenv("PMIX_RANK");
}

// Narrows the span to what can be guarded without harm to a correct program.
static void narrow(sb_guarded *span, sb_extent extent, bool needs_whole_pages)
{
    bool is_pinned = extent.kind == SB_MEMORY_PINNED || extent.kind == SB_MEMORY_REGISTERED;
    if (!extent.address || (!is_pinned && sb_device_may_be_running()) ||
        (needs_whole_pages && span->reason == SB_GUARD_UNWRITTEN)) {
        abandon(span);
        return;
    }
    // The first and last pages of registered memory also hold other data, such as a stack or the buffer of stdout.
    bool owns_pages = extent.kind == SB_MEMORY_MANAGED || extent.kind == SB_MEMORY_PINNED;
    uint64_t end = extent.address + extent.size;
    pages limits =
        owns_pages ? (pages){extent.address, end} : (pages){sb_align_up(extent.address, PAGE_BYTES), page_of(end)};
    if (limits.start >= limits.end)
        sb_session_unchecked(sb_the_driver.session,
                             "Some memory that the host shares with the device does not fill a page of its own, so "
                             "whether the host waits before using it was not checked.");
    if (needs_whole_pages && span->start > limits.start)
        limits.start = sb_align_up(span->start, PAGE_BYTES);
    if (needs_whole_pages && span->end < limits.end)
        limits.end = page_of(span->end);
    span->start = span->start > limits.start ? span->start : limits.start;
    span->end = span->end < limits.end ? span->end : limits.end;
    span->end = span->end > span->start ? span->end : span->start;
}

static int compare_spans(const void *left, const void *right)
{
    const sb_guarded *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start) : (int)b->reason - (int)a->reason;
}

static void index_spans(void)
{
    sb_guard_request *request = &guard.request;
    bool needs_whole_pages = may_be_reached_from_outside(), is_usable = false;
    sb_extent extent = {0};
    SB_EACH (span, request->spans) {
        if (span->start - extent.address >= extent.size) {
            extent = sb_extent_at(span->start);
            is_usable = extent.kind != SB_MEMORY_REGISTERED || is_writable(page_of(extent.address + extent.size / 2));
        }
        if (is_usable)
            narrow(span, extent, needs_whole_pages);
        else
            abandon(span);
    }
    qsort(request->spans.items, request->spans.count, sizeof(sb_guarded), compare_spans);
    guard.reach = SB_NEW(&request->arena, uint64_t, request->spans.count);
    for (uint32_t i = 0; i < request->spans.count; i++)
        guard.reach[i] =
            i && guard.reach[i - 1] > request->spans.items[i].end ? guard.reach[i - 1] : request->spans.items[i].end;
}

// The next span that overlaps a range, after `previous` or from the beginning; or NULL.
static sb_guarded *next_within(sb_guarded *previous, uint64_t start, uint64_t end)
{
    sb_guarded *spans = guard.request.spans.items;
    uint32_t count = guard.request.spans.count, low = previous ? (uint32_t)(previous - spans) + 1 : 0;
    for (uint32_t high = count; !previous && low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (guard.reach[middle] <= start)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && spans[low].start < end; low++)
        if (spans[low].end > start && spans[low].end > spans[low].start)
            return &spans[low];
    return NULL;
}

#define EACH_SPAN_WITHIN(span, start, end) for (sb_guarded *span = NULL; ((span) = next_within(span, start, end));)

static int protection_of(const sb_guarded *span)
{
    return span->reason == SB_GUARD_DEVICE_READS ? PROT_READ : PROT_NONE;
}

// Protects the pages of the spans that need exactly this, in as few runs as possible.
static void close_runs(int protection)
{
    uint32_t first = guard.runs.count;
    SB_EACH (span, guard.request.spans) {
        if (span->end == span->start || protection_of(span) != protection)
            continue;
        pages run = pages_around(span->start, span->end);
        pages *last = guard.runs.count > first ? &guard.runs.items[guard.runs.count - 1] : NULL;
        if (last && last->end >= run.start)
            last->end = run.end > last->end ? run.end : last->end;
        else if (guard.runs.count < MOST_RUNS)
            SB_PUSH(&guard.request.arena, guard.runs, run);
        else
            abandon(span);
    }
    SB_EACH (run, guard.runs)
        if (run >= guard.runs.items + first)
            protect(*run, protection);
}

static void close_pages(void *context)
{
    (void)context;
    index_spans();
    if (!guard.is_in_use)
        pthread_atfork(NULL, NULL, sb_guard_open);
    sb_install_handlers();
    guard.is_in_use = true;
    guard.is_closed = true;
    for (unsigned i = 0; i < MOST_LOANS; i++) {
        pages lent = pages_around(loans[i].start, loans[i].end);
        EACH_SPAN_WITHIN(span, lent.start, lent.end)
        abandon(span);
    }
    close_runs(PROT_READ);
    close_runs(PROT_NONE);
}

void sb_guard_close(void)
{
    if (guard.holds || !guard.may_have_spans)
        return;
    sb_arena_free(&guard.request.arena);
    guard.request = (sb_guard_request){0};
    guard.runs = (__typeof__(guard.runs)){0};
    guard.opened_pages = 0;
    guard.steps = guard.steps < MOST_STEPS ? guard.steps + STEPS_FOR_A_CALL : guard.steps;
    sb_session_request_guards(sb_the_driver.session, &guard.request);
    guard.may_have_spans = guard.request.spans.count;
    SB_EACH (gap, guard.request.gaps)
        sb_follow_gap(gap);
    sb_error error;
    if (guard.request.spans.count && sb_protect(close_pages, NULL, &error))
        sb_session_refuse(sb_the_driver.session, (sb_place){0}, error.message);
}

// Takes the lock if the pages are protected. It never waits for long, since a thread that takes the lock opens them.
static bool lock_if_closed(void)
{
    while (guard.is_closed && !sb_holds_lock()) {
        if (!sb_try_lock()) {
            sched_yield();
        } else if (guard.is_closed) {
            return true;
        } else {
            sb_unlock();
        }
    }
    return false;
}

static sb_guarded *conflict_within(uint64_t start, uint64_t end, bool is_store)
{
    EACH_SPAN_WITHIN(span, start, end)
    if (is_store || span->reason != SB_GUARD_DEVICE_READS)
        return span;
    return NULL;
}

static bool is_protected(uint64_t address)
{
    SB_EACH (run, guard.runs)
        if (address >= run->start && address < run->end)
            return true;
    return false;
}

// Leaves protected pages open until the next call.
static void give_up(pages run)
{
    if (guard.opened_pages > MOST_RUNS) // each may have split a mapping
        run = (pages){0, UINT64_MAX};
    EACH_SPAN_WITHIN(span, run.start, run.end)
    if (span->reason == SB_GUARD_UNWRITTEN)
        abandon(span);
    SB_EACH (each, guard.runs) {
        pages part = {each->start > run.start ? each->start : run.start, each->end < run.end ? each->end : run.end};
        if (part.start < part.end)
            guard.opened_pages += protect(part, OPEN);
    }
}

sb_fault_kind sb_guard_fault(uint64_t address, bool is_store)
{
    static _Thread_local unsigned changes_seen;
    bool is_locked = lock_if_closed();
    sb_fault_kind kind = SB_FAULT_GUARDED;
    pages page = pages_around(address, address + 1);
    if (!is_locked || !is_protected(address)) {
        // Another thread may have opened the page since the fault, and only trying again can tell.
        kind = changes_seen == guard.changes ? SB_FAULT_FOREIGN : SB_FAULT_GONE;
        changes_seen = guard.changes;
    } else if (guard.steps && !conflict_within(address, address + 1, is_store) &&
               conflict_within(page.start, page.end, is_store)) {
        guard.steps--;
        protect(page, OPEN);
        kind = SB_FAULT_BESIDE;
    }
    if (is_locked)
        sb_unlock();
    return kind;
}

static int protection_at(pages page)
{
    int protection = OPEN;
    EACH_SPAN_WITHIN(span, page.start, page.end)
    protection &= protection_of(span);
    return protection;
}

static bool is_lent(pages page)
{
    for (unsigned i = 0; i < MOST_LOANS; i++)
        if (loans[i].start < page.end && loans[i].end > page.start)
            return true;
    return false;
}

void sb_guard_close_page(uint64_t address)
{
    if (!lock_if_closed())
        return;
    pages page = pages_around(address, address + 1);
    if (is_protected(address) && !is_lent(page))
        protect(page, protection_at(page));
    sb_unlock();
}

// Finding the line may need Python's lock, which must not be waited for with the driver's held.
static sb_place line_if_needed(uint64_t address, size_t size, bool is_store)
{
    if (!lock_if_closed())
        return (sb_place){0};
    const sb_guarded *span = conflict_within(address, address + size, is_store);
    bool is_needed = span && !(is_store && span->reason == SB_GUARD_UNWRITTEN);
    sb_unlock();
    return is_needed ? sb_interrupted_line() : (sb_place){0};
}

static void report_locked(uint64_t address, size_t size, bool is_store, sb_place place)
{
    for (sb_guarded *span; guard.is_closed && (span = conflict_within(address, address + size, is_store));) {
        if (is_store && span->reason == SB_GUARD_UNWRITTEN) {
            abandon(span);
            continue;
        }
        sb_guard_open();
        sb_session_host_access(sb_the_driver.session, span, address > span->start ? address : span->start, is_store,
                               place);
        sb_guard_close();
    }
}

void sb_guard_report(uint64_t address, size_t size, bool is_store)
{
    sb_place place = line_if_needed(address, size, is_store);
    if (!lock_if_closed())
        return;
    report_locked(address, size, is_store, place);
    sb_unlock();
}

void sb_guard_let_through(uint64_t address, bool is_store)
{
    sb_guard_report(address, 1, is_store);
    if (!lock_if_closed())
        return;
    pages page = pages_around(address, address + 1);
    if (!conflict_within(address, address + 1, is_store) && is_protected(address)) {
        if (conflict_within(page.start, page.end, is_store) ? !guard.steps : protection_at(page) == OPEN)
            give_up(page);
        else if (!is_lent(page))
            protect(page, protection_at(page));
    }
    sb_unlock();
}

int sb_guard_lend(uint64_t address, size_t size)
{
    uint64_t end = size < UINT64_MAX - PAGE_BYTES - address ? address + size : UINT64_MAX - PAGE_BYTES;
    int ticket = 1;
    for (uint64_t none = 0;
         ticket < MOST_LOANS && !atomic_compare_exchange_strong(&loans[ticket].start, &none, address); none = 0)
        ticket++;
    // With no room in the list, all memory is lent for good.
    ticket %= MOST_LOANS;
    loans[ticket].end = ticket ? end : UINT64_MAX - PAGE_BYTES;
    if (lock_if_closed()) {
        pages lent = pages_around(address, end);
        give_up(lent);
        sb_unlock();
    }
    return ticket;
}

void sb_guard_take_back(int ticket)
{
    if (ticket) {
        loans[ticket].end = 0;
        loans[ticket].start = 0;
    }
}
