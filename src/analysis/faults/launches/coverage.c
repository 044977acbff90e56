#include "analysis/faults/launches/coverage.h"

#include "base/hash.h"

#include <stdlib.h>

enum { MOST_VISITS = 32, MOST_SPANS = 1000 };

// The different visits to an allocation, the latest first.
typedef struct history {
    uint64_t serial, launch_number;
    unsigned count;
    sb_visit *visits[MOST_VISITS];
} history;

static void forget(history *past)
{
    while (past->count)
        free(past->visits[--past->count]);
}

void sb_coverage_free(sb_coverage *coverage)
{
    SB_EACH (item, coverage->by_index)
        if (*item)
            forget(*item);
    sb_arena_free(&coverage->arena);
}

static history *history_of(const sb_coverage *coverage, const sb_allocation *allocation)
{
    history *past = allocation->index < coverage->by_index.count ? coverage->by_index.items[allocation->index] : NULL;
    return past && past->serial == allocation->serial ? past : NULL;
}

static sb_visit *new_visit(const char *kernel, const sb_footprint *footprint)
{
    sb_visit made = {kernel, 0, footprint->start, footprint->end, footprint->touched};
    made.writes = footprint->spans[SB_ACCESS_STORE].count || footprint->spans[SB_ACCESS_ATOMIC].count;
    size_t total = 0;
    for (unsigned kind = 0; kind < SB_COUNT(made.spans); kind++) {
        made.spans[kind].count = footprint->spans[kind].count < MOST_SPANS ? footprint->spans[kind].count : MOST_SPANS;
        total += made.spans[kind].count;
    }
    sb_visit *visit = sb_need(malloc(sizeof made + total * sizeof(sb_marked_span)));
    sb_marked_span *room = (sb_marked_span *)(visit + 1);
    for (unsigned kind = 0; kind < SB_COUNT(made.spans); kind++) {
        uint32_t count = made.spans[kind].count;
        if (!count)
            continue;
        made.spans[kind].items = memcpy(room, footprint->spans[kind].items, count * sizeof *room);
        made.middle = (room[count / 2].start + room[count / 2].end) / 2;
        room += count;
    }
    *visit = made;
    return visit;
}

// Whether the visit already holds what the footprint does, so that it need not be copied again.
static bool repeats(const sb_visit *visit, const char *kernel, const sb_footprint *footprint)
{
    if (visit->kernel != kernel || visit->start != footprint->start || visit->end != footprint->end ||
        visit->touched != footprint->touched)
        return false;
    for (unsigned kind = 0; kind < SB_COUNT(visit->spans); kind++) {
        const sb_spans *kept = &visit->spans[kind], *now = &footprint->spans[kind];
        if (kept->count != (now->count < MOST_SPANS ? now->count : MOST_SPANS))
            return false;
        for (uint32_t i = 0; i < kept->count; i++)
            if (kept->items[i].start != now->items[i].start || kept->items[i].end != now->items[i].end)
                return false;
    }
    return true;
}

static void add_visit(history *past, const char *kernel, const sb_footprint *footprint)
{
    unsigned at = 0;
    while (at < past->count && !repeats(past->visits[at], kernel, footprint))
        at++;
    sb_visit *visit = at < past->count ? past->visits[at] : new_visit(kernel, footprint);
    if (at == MOST_VISITS)
        free(past->visits[--at]);
    else if (at == past->count)
        past->count++;
    for (; at; at--)
        past->visits[at] = past->visits[at - 1];
    past->visits[0] = visit;
    visit->is_fetched = false;
}

static sb_visit *visit_allocation(sb_coverage *coverage, const char *kernel, const sb_footprint *footprint)
{
    const sb_allocation *allocation = footprint->allocation;
    history *past = sb_side_item(&coverage->arena, &coverage->by_index, allocation->index, sizeof *past);
    if (past->serial != allocation->serial)
        forget(past);
    past->serial = allocation->serial;
    past->launch_number = coverage->launch_number;
    add_visit(past, kernel, footprint);
    return past->visits[0];
}

static uint64_t most_bytes(const sb_footprint *footprints, size_t count, sb_access_kind kind)
{
    uint64_t most = 0;
    for (const sb_footprint *footprint = footprints; footprint < footprints + count; footprint++) {
        uint64_t bytes = 0;
        SB_EACH (span, footprint->spans[kind])
            bytes += span->end - span->start;
        most = bytes > most ? bytes : most;
    }
    return most;
}

static uint64_t hash_arguments(const sb_launch *launch)
{
    const sb_function *kernel = launch->program->kernel;
    uint64_t hash = sb_hash(SB_EMPTY_HASH, &launch->block, sizeof launch->block);
    return sb_hash(hash, launch->parameters, sb_parameter_offset(kernel, kernel->parameters.count));
}

void sb_coverage_launch(sb_coverage *coverage, const char *kernel, const sb_launch *launch,
                        const sb_footprint *footprints, size_t count)
{
    uint64_t arguments = hash_arguments(launch), stored = most_bytes(footprints, count, SB_ACCESS_STORE);
    bool reduces = 2 * most_bytes(footprints, count, SB_ACCESS_LOAD) > 3 * stored;
    coverage->launch_number++;
    coverage->was_idle = !stored && !most_bytes(footprints, count, SB_ACCESS_ATOMIC);
    for (const sb_footprint *footprint = footprints; footprint < footprints + count; footprint++) {
        sb_visit *visit = visit_allocation(coverage, kernel, footprint);
        visit->arguments = arguments;
        visit->reduces = reduces;
    }
    const sb_allocation *given;
    for (size_t next = 0; coverage->was_idle && (given = sb_next_argument(launch, &next));) {
        if (sb_latest_visit(coverage, given))
            continue;
        sb_visit *visit = visit_allocation(coverage, kernel, &(sb_footprint){given});
        visit->arguments = arguments;
        visit->middle = given->size / 2;
        visit->writes = true;
    }
}

void sb_coverage_transfer(sb_coverage *coverage, const sb_transfer *transfer)
{
    history *from = transfer->from ? history_of(coverage, transfer->from) : NULL;
    for (unsigned i = 0; from && i < from->count; i++)
        from->visits[i]->is_fetched = true;
    history *to = transfer->to ? history_of(coverage, transfer->to) : NULL;
    if (to && transfer->size == transfer->to->size)
        forget(to);
}

const sb_visit *sb_latest_visit(const sb_coverage *coverage, const sb_allocation *allocation)
{
    const history *past = history_of(coverage, allocation);
    return past && past->count && past->launch_number == coverage->launch_number ? past->visits[0] : NULL;
}

static bool spans_reach(const sb_visit *visit, sb_access_kind kind, uint64_t offset)
{
    const sb_spans *spans = &visit->spans[kind];
    uint32_t low = 0, high = spans->count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (spans->items[middle].end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans->count ? spans->items[low].start <= offset : low == MOST_SPANS && offset < visit->end;
}

bool sb_visit_reaches(const sb_visit *visit, uint64_t offset, bool writes)
{
    return spans_reach(visit, SB_ACCESS_ATOMIC, offset) ||
           spans_reach(visit, writes ? SB_ACCESS_STORE : SB_ACCESS_LOAD, offset);
}

// The passes of a tree reduction start at the same element, and the host copies the result only after the last. But a
// launch that does not reduce, or that updates most of the same elements in place with the same arguments, is the same
// job over again.
static bool is_earlier_pass(const sb_visit *earlier, const sb_visit *latest)
{
    bool is_same_job = earlier->arguments == latest->arguments && 2 * latest->touched > earlier->touched &&
                       sb_visit_reaches(latest, latest->middle, true) &&
                       sb_visit_reaches(latest, latest->middle, false);
    return earlier->kernel == latest->kernel && earlier->start == latest->start && !earlier->is_fetched &&
           latest->reduces && !is_same_job;
}

bool sb_is_done_earlier(const sb_coverage *coverage, const sb_allocation *allocation, uint64_t offset, bool writes)
{
    const history *past = history_of(coverage, allocation);
    for (unsigned i = 1; past && i < past->count; i++) {
        const sb_visit *latest = past->visits[0], *earlier = past->visits[i];
        if (sb_visit_reaches(earlier, offset, writes) &&
            (is_earlier_pass(earlier, latest) || !sb_visit_reaches(earlier, latest->middle, writes)))
            return true;
    }
    return false;
}

bool sb_has_shrunk(const sb_coverage *coverage, const sb_allocation *allocation)
{
    const history *past = history_of(coverage, allocation);
    for (unsigned i = 1; past && i < past->count; i++) {
        const sb_visit *latest = past->visits[0], *earlier = past->visits[i];
        if (earlier->kernel == latest->kernel && earlier->start == latest->start && earlier->end > latest->end)
            return true;
    }
    return false;
}

bool sb_has_moved(const sb_coverage *coverage, const sb_allocation *allocation)
{
    const history *past = history_of(coverage, allocation);
    for (unsigned i = 1; past && i < past->count; i++)
        if (past->visits[i]->kernel == past->visits[0]->kernel && past->visits[i]->writes == past->visits[0]->writes)
            return true;
    return false;
}
