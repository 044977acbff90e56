// Finds launches, copies, allocations and frees that use the same memory on timelines that nothing orders; the
// host's own accesses among them.
#include "analysis/common/check.h"
#include "analysis/faults/races/races.h"
#include "analysis/host/pending.h"

typedef struct sb_streams {
    sb_checker *checker;
    sb_arena arena;
    sb_clocks clocks;
    sb_side_table by_index;
    sb_map sites;
    uint64_t launch_number; // the latest
    bool may_lack_waits;    // a call that samebits refused may have been one that orders streams
    bool has_stopped;       // a launch has failed, and so has every wait since
    bool is_beside_card;
    SB_LIST(struct record *) shared; // the allocations that the host shares and that may have work pending
} sb_streams;

// What is known of an allocation.
typedef struct record {
    uint64_t serial;
    sb_history history;
    const sb_stream_site *allocation; // if that was in stream order
    sb_epoch allocated;
    bool is_reused;     // a pool has handed it another array's memory
    uint64_t shared_at; // its address, while it is listed as shared
    bool is_listed;     // even for an allocation that is gone
} record;

static void clear(record *known)
{
    sb_history_free(&known->history);
    *known = (record){known->serial, .is_listed = known->is_listed};
}

static record *record_of(sb_streams *streams, const sb_allocation *allocation)
{
    record *known = sb_side_item(&streams->arena, &streams->by_index, allocation->index, sizeof *known);
    if (known->serial != allocation->serial)
        clear(known);
    known->serial = allocation->serial;
    return known;
}

static sb_stream_site *keep_site(sb_streams *streams, sb_stream_site site)
{
    site.launch_number = streams->launch_number;
    return sb_keep_site(&streams->arena, &streams->sites, streams->checker->strings, site);
}

// A sentence on the rule of CUDA that the user is likely to have missed.
static const char *rule_behind(const record *known, const sb_stream_site *earlier)
{
    if (earlier->action == SB_BY_FILL || (earlier->action == SB_BY_COPY && earlier->kind == SB_ACCESS_STORE))
        return " Even a blocking call may return before the device has done its part, if it fills device memory, "
               "copies within it or uploads pageable memory.";
    return known->is_reused ? " The first may have been meant for an array that is gone: the pool reuses memory "
                              "without waiting for other streams."
                            : "";
}

// Returns whether there was a fault. `info` may be NULL.
static bool report(sb_streams *streams, const sb_launch_info *info, const sb_allocation *allocation,
                   const sb_hazard *hazard)
{
    const sb_stream_site *earlier = hazard->earlier, *later = hazard->later;
    if (!earlier)
        return false;
    if (hazard->is_signalled) {
        sb_report_unchecked(streams->checker->report,
                            "Only a host function or callback can order the work at %s after that at %s. Whether the "
                            "program waits for it cannot be told; if not, the two race.",
                            sb_name_place(later->call).text, sb_name_place(earlier->call).text);
        return false;
    }
    const sb_stream_site *blamed = later->kernel || !earlier->kernel ? later : earlier;
    uint64_t address = allocation->address + hazard->offset;
    sb_name array = sb_name_array(info, allocation, address);
    sb_name element = sb_name_element(info, allocation, address, (unsigned)blamed->element_size);
    bool is_early = earlier->action == SB_BY_ALLOCATION, is_late = later->action == SB_BY_FREE;
    char message[256], first[640], second[640], explanation[2048];
    sb_describe_site(first, sizeof first, earlier, is_early ? array.text : element.text);
    sb_describe_site(second, sizeof second, later, "it");
    (void)snprintf(message, sizeof message,
                   is_early  ? "%s may be used before its stream has allocated it"
                   : is_late ? "%s may be freed while a stream still uses it"
                             : "work in two unordered streams uses %s",
                   array.text);
    (void)snprintf(explanation, sizeof explanation,
                   "For example, %s, and %s%s. Nothing makes the second wait for the first, so a card may run them at "
                   "once or in either order.%s",
                   first, second, is_late ? "" : " from another stream",
                   rule_behind(record_of(streams, allocation), earlier));
    sb_finding finding = {.cause = SB_CAUSE_RACE,
                          .remedy = is_late ? SB_REMEDY_FREE_IN_ORDER : SB_REMEDY_ORDER_STREAMS,
                          .kernel = blamed->kernel ? blamed->kernel : "",
                          .place = later->call,
                          .related = earlier->call,
                          .message = message,
                          .explanation = explanation,
                          .array = sb_proper_name(&array),
                          .element = element.text,
                          .weight = sb_fault_weight(SB_CAUSE_RACE, streams->launch_number)};
    const sb_place lines[] = {earlier->call, earlier->step, later->call, later->step};
    for (unsigned i = 0; i < SB_COUNT(lines); i++)
        sb_add_line(&finding, lines[i]);
    sb_report_add(streams->checker->report, &finding);
    return true;
}

static void check(sb_streams *streams, record *known, sb_timeline timeline, const sb_stream_use *uses, size_t count,
                  sb_hazard *found)
{
    sb_history_check(&known->history, &streams->clocks, timeline, uses->site->kind, uses, count, found);
    if (known->allocation)
        sb_check_epoch(&streams->clocks, timeline, known->allocated,
                       (sb_hazard){known->allocation, uses->site, uses->start}, found);
}

static void list_as_shared(sb_streams *streams, record *known, uint64_t address)
{
    if (!known->is_listed)
        SB_PUSH(&streams->arena, streams->shared, known);
    known->is_listed = true;
    known->shared_at = address;
}

static void request_guards(sb_streams *streams, sb_guard_request *request)
{
    if (streams->has_stopped || streams->may_lack_waits)
        sb_clocks_order_all(&streams->clocks, SB_CALLBACK_TIMELINE);
    streams->has_stopped = false;
    uint32_t kept = 0;
    SB_EACH (item, streams->shared) {
        record *known = *item;
        known->is_listed =
            known->shared_at && sb_guard_pending(request, &known->history, &streams->clocks, known->shared_at);
        if (known->is_listed)
            streams->shared.items[kept++] = known;
    }
    streams->shared.count = kept;
}

// Work on the host's own timeline is done by the time any other starts, so it leaves no history.
static void note_uses(sb_streams *streams, const sb_allocation *allocation, sb_timeline timeline, sb_epoch epoch,
                      const sb_stream_use *uses, size_t count, sb_hazard *found)
{
    record *known = record_of(streams, allocation);
    streams->is_beside_card |= timeline == SB_CARD_TIMELINE;
    if (!streams->is_beside_card || timeline == SB_CARD_TIMELINE)
        check(streams, known, timeline, uses, count, found);
    if (timeline == SB_HOST_TIMELINE || (streams->is_beside_card && !sb_host_can_write(allocation)))
        return;
    sb_history_add(&known->history, epoch, uses->site->kind, uses, count);
    if (sb_host_can_write(allocation))
        list_as_shared(streams, known, allocation->address);
}

static void on_transfer(sb_streams *streams, const sb_transfer *transfer)
{
    const sb_allocation *ends[] = {[SB_ACCESS_LOAD] = transfer->from ? transfer->from : transfer->pinned_from,
                                   [SB_ACCESS_STORE] = transfer->to ? transfer->to : transfer->pinned_to};
    sb_epoch epoch = sb_clocks_tick(&streams->clocks, transfer->timeline);
    for (sb_access_kind kind = 0; kind <= SB_ACCESS_STORE; kind++) {
        if (!ends[kind])
            continue;
        size_t offset = kind == SB_ACCESS_LOAD ? transfer->from_offset : transfer->to_offset;
        sb_stream_site site = {.call = transfer->place,
                               .action = transfer->is_fill ? SB_BY_FILL : SB_BY_COPY,
                               .kind = kind,
                               .element_size = 1,
                               .is_read_only = kind == SB_ACCESS_LOAD};
        sb_stream_use use = {offset, offset + transfer->size, keep_site(streams, site)};
        sb_hazard found = {0};
        note_uses(streams, ends[kind], transfer->timeline, epoch, &use, 1, &found);
        report(streams, NULL, ends[kind], &found);
    }
}

typedef struct launching {
    sb_streams *streams;
    sb_checker *checker;
    const sb_ordering *ordering;
    const char *kernel;
    sb_stream_site **sites; // by step, made when first needed
    sb_epoch epoch;
    bool may_signal_host;
} launching;

static sb_stream_site *site_of(const launching *work, sb_mark mark, sb_access_kind kind)
{
    const sb_launch_info *info = work->checker->info;
    uint32_t index = sb_mark_step(work->ordering, mark);
    const sb_step *step = &info->launch->program->steps[index];
    bool is_read_only = kind == SB_ACCESS_LOAD;
    // Kernels may signal to each other on purpose, which only atomic and volatile accesses can do.
    if (step->form.order && step->form.order != SB_MOD_WEAK)
        kind = SB_ACCESS_ATOMIC;
    if (!work->sites[index] || work->sites[index]->kind != kind)
        work->sites[index] = keep_site(
            work->streams, (sb_stream_site){work->kernel, info->place, sb_place_of_step(info, step), SB_BY_LAUNCH, kind,
                                            sb_type_bits(step->form.type) / 8, .is_read_only = is_read_only,
                                            .may_signal_host = work->may_signal_host});
    return work->sites[index];
}

// Passes the spans on in batches of one kind.
static void access_spans(const launching *work, const sb_footprint *footprint, sb_access_kind kind, sb_hazard *found)
{
    const sb_spans *spans = &footprint->spans[kind];
    sb_stream_use uses[512];
    for (uint32_t next = 0; next < spans->count;) {
        size_t count = 0;
        for (; next < spans->count && count < SB_COUNT(uses); next++, count++) {
            const sb_marked_span *span = &spans->items[next];
            uses[count] = (sb_stream_use){span->start, span->end, site_of(work, span->mark, kind)};
            if (uses[count].site->kind != uses[0].site->kind)
                break;
        }
        note_uses(work->streams, footprint->allocation, work->checker->info->timeline, work->epoch, uses, count, found);
    }
}

static void conclude(void *self, const sb_outcome *outcome)
{
    (void)outcome;
    sb_streams *streams = self;
    if (streams->may_lack_waits)
        return;
    sb_checker *checker = streams->checker;
    sb_races *races = sb_check_state(checker, &sb_race_check);
    const sb_footprint *footprints = sb_marks_footprints(&races->marks);
    size_t count = races->marks.regions.count;
    const sb_launch_info *info = checker->info;
    streams->launch_number = info->number;
    launching work = {streams,
                      checker,
                      &races->ordering,
                      sb_intern(streams->checker->strings, info->kernel),
                      SB_NEW(&checker->arena, sb_stream_site *, info->launch->program->step_count),
                      sb_clocks_tick(&streams->clocks, info->timeline),
                      sb_may_signal_host(info->launch->program)};
    bool has_race = false;
    for (const sb_footprint *footprint = footprints; footprint < footprints + count; footprint++) {
        sb_hazard found = {0};
        for (sb_access_kind kind = 0; kind < SB_COUNT(footprint->spans); kind++)
            access_spans(&work, footprint, kind, &found);
        has_race = has_race || report(streams, info, footprint->allocation, &found);
    }
    checker->faulted |= has_race;
}

static void begin_lifetime(sb_streams *streams, const sb_allocation *allocation, sb_origin origin)
{
    record *known = record_of(streams, allocation);
    known->allocation = keep_site(streams, (sb_stream_site){.call = origin.place, .action = SB_BY_ALLOCATION});
    known->allocated = sb_clocks_tick(&streams->clocks, origin.timeline);
}

static void end_lifetime(sb_streams *streams, const sb_allocation *allocation, sb_origin origin)
{
    sb_stream_site site = {.call = origin.place, .action = SB_BY_FREE, .kind = SB_ACCESS_STORE, .element_size = 1};
    sb_hazard found = {0};
    check(streams, record_of(streams, allocation), origin.timeline,
          &(sb_stream_use){0, allocation->size, keep_site(streams, site)}, 1, &found);
    report(streams, NULL, allocation, &found);
    clear(record_of(streams, allocation));
}

// On a card the two would be the same memory, so work on the new one can race with the work so far on the other.
static void inherit_history(record *to, record *from)
{
    sb_history_free(&to->history);
    to->history = from->history;
    to->is_reused = true;
    from->history = (sb_history){0};
}

static void notify(void *self, const sb_host_event *event)
{
    sb_streams *streams = self;
    switch (event->kind) {
    case SB_HOST_TRANSFER:
    case SB_HOST_CARD_TRANSFER:
        if (!streams->may_lack_waits)
            on_transfer(streams, event->transfer);
        break;
    case SB_HOST_ORDER: sb_clocks_order(&streams->clocks, event->earlier, event->origin.timeline); break;
    case SB_HOST_RESTART: sb_clocks_restart(&streams->clocks, event->origin.timeline); break;
    case SB_HOST_BEGIN_LIFETIME: begin_lifetime(streams, event->allocation, event->origin); break;
    case SB_HOST_END_LIFETIME: end_lifetime(streams, event->allocation, event->origin); break;
    case SB_HOST_REUSE:
        inherit_history(record_of(streams, event->allocation), record_of(streams, event->previous));
        break;
    case SB_HOST_FREE: clear(record_of(streams, event->allocation)); break;
    case SB_HOST_REQUEST_GUARDS: request_guards(streams, event->request); break;
    case SB_HOST_LOAD:
    case SB_HOST_STORE:
        if (event->span->reason != SB_GUARD_UNWRITTEN)
            sb_judge_host_access(streams->checker->report, &streams->clocks, event);
        break;
    case SB_HOST_STOPPED: streams->has_stopped = true; break;
    case SB_HOST_SKIPPED: streams->may_lack_waits |= event->may_recur; break;
    default: break;
    }
}

static void open_check(void *self, sb_checker *checker)
{
    ((sb_streams *)self)->checker = checker;
}

static void close_check(void *self)
{
    sb_streams *streams = self;
    SB_EACH (item, streams->by_index)
        if (*item)
            clear(*item);
    sb_arena_free(&streams->clocks.arena);
    sb_arena_free(&streams->arena);
}

const sb_check sb_stream_check = {sizeof(sb_streams), open_check, close_check, notify, .conclude = conclude};
